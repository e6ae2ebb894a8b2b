/* SPDX-License-Identifier: BSD-2-Clause */
#include "dwarf/die_ranges.h"

#include "base/error.h"
#include "base/leb128.h"

/* DIEs can share a list, which lets a small file ask for much work. Real ones stay far below. */
#define MAX_RANGES (32 * MIB)

static int add_range(struct range_reader *reader, uint64_t start, uint64_t end)
{
	if (++reader->ranges_read > MAX_RANGES)
		return fail(ENOEXEC, "its DWARF has too many address ranges");
	return start < end ? VECTOR_PUSH(&reader->ranges, (struct range){ start, end }) : 0;
}

static int read_ordinary(struct range_reader *reader, Dwarf_Die *die)
{
	Dwarf_Addr base;
	Dwarf_Addr start;
	Dwarf_Addr end;
	int error = 0;
	for (ptrdiff_t next = 0;
	     error == 0 && (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;)
		error = add_range(reader, start, end);
	return error;
}

/* A cursor at the bytes of a split unit's attribute. */
static struct cursor value_of(const struct range_reader *reader, const Dwarf_Attribute *attribute)
{
	return die_attribute_bytes(reader->split->sections[DEBUG_INFO], attribute);
}

uint64_t skeleton_take_address(const struct skeleton *skeleton, const struct debug_data *main,
			       struct cursor *from, size_t size)
{
	uint64_t index = size > 0 ? cursor_uint(from, size) : cursor_uleb(from);
	struct cursor table = main->sections[DEBUG_ADDR];
	cursor_seek(&table, skeleton->addr_base);
	cursor_bytes(&table, MIN(index, UINT32_MAX) * skeleton->address_size);
	uint64_t vaddr = cursor_uint(&table, skeleton->address_size);
	from->failed |= table.failed;
	return vaddr;
}

static uint64_t take_indexed(const struct range_reader *reader, struct cursor *from, size_t size)
{
	return skeleton_take_address(reader->skeleton, reader->main, from, size);
}

static bool read_address(const struct range_reader *reader, Dwarf_Attribute *attribute,
			 uint64_t *vaddr)
{
	if (reader->split == NULL)
		return dwarf_formaddr(attribute, vaddr) == 0;

	struct cursor value = value_of(reader, attribute);
	unsigned form = attribute->form;
	if (form == DW_FORM_addrx || form == DW_FORM_GNU_addr_index)
		*vaddr = take_indexed(reader, &value, 0);
	else if (form >= DW_FORM_addrx1 && form <= DW_FORM_addrx4)
		*vaddr = take_indexed(reader, &value, form - DW_FORM_addrx1 + 1);
	else
		return false;
	return !value.failed;
}

static bool is_constant(unsigned form)
{
	return form == DW_FORM_data1 || form == DW_FORM_data2 || form == DW_FORM_data4 ||
	       form == DW_FORM_data8 || form == DW_FORM_udata || form == DW_FORM_sdata ||
	       form == DW_FORM_implicit_const;
}

/* Reads an attribute that is an address, or a distance from `*base` where there is one. */
static bool read_address_or_offset(const struct range_reader *reader, Dwarf_Die *die, unsigned name,
				   const uint64_t *base, uint64_t *vaddr)
{
	Dwarf_Attribute attribute;
	if (dwarf_attr(die, name, &attribute) == NULL)
		return false;
	if (!is_constant(attribute.form))
		return read_address(reader, &attribute, vaddr);

	Dwarf_Word distance;
	if (base == NULL || dwarf_formudata(&attribute, &distance) != 0)
		return false;
	*vaddr = *base + distance;
	return true;
}

/* Before DWARF 5, a split unit's lists lie in the main file. */
static int read_old_list(struct range_reader *reader, uint64_t offset)
{
	size_t size = reader->skeleton->address_size;
	uint64_t base = reader->skeleton->base_vaddr;
	struct cursor list = reader->main->sections[DEBUG_RANGES];
	cursor_seek(&list, reader->skeleton->ranges_base + offset);

	for (;;) {
		uint64_t start = cursor_uint(&list, size);
		uint64_t end = cursor_uint(&list, size);
		if (list.failed || (start == 0 && end == 0))
			return 0;
		bool sets_base = start == (size == 8 ? UINT64_MAX : UINT32_MAX);
		int error = add_range(reader, base + start, base + (sets_base ? start : end));
		if (error < 0)
			return error;
		if (sets_base)
			base = end;
	}
}

/* Takes one entry of a DWARF 5 list. At the end of the list, the cursor fails. */
static struct range take_list_entry(const struct range_reader *reader, struct cursor *list,
				    uint64_t *base)
{
	struct range range = { 0 };
	switch (cursor_uint(list, 1)) {
	case DW_RLE_base_addressx:
		*base = take_indexed(reader, list, 0);
		break;
	case DW_RLE_startx_endx:
		range.start = take_indexed(reader, list, 0);
		range.end = take_indexed(reader, list, 0);
		break;
	case DW_RLE_startx_length:
		range.start = take_indexed(reader, list, 0);
		range.end = range.start + cursor_uleb(list);
		break;
	case DW_RLE_offset_pair:
		range.start = *base + cursor_uleb(list);
		range.end = *base + cursor_uleb(list);
		break;
	default: /* the other kinds need relocation, which a .dwo file never gets */
		list->failed = true;
	}
	return range;
}

static int read_list(struct range_reader *reader, const Dwarf_Attribute *attribute)
{
	size_t offset_size = reader->skeleton->offset_size;
	struct cursor value = value_of(reader, attribute);
	if (reader->skeleton->version < 5)
		return read_old_list(reader, cursor_uint(&value, offset_size));

	struct cursor list = reader->split->sections[DEBUG_RNGLISTS];
	if (attribute->form == DW_FORM_rnglistx) {
		size_t table = offset_size == 8 ? 20 : 12; /* it follows the header */
		cursor_seek(&list, table + cursor_uleb(&value) * offset_size);
		cursor_seek(&list, table + cursor_uint(&list, offset_size));
	} else {
		cursor_seek(&list, cursor_uint(&value, offset_size));
	}

	for (uint64_t base = reader->skeleton->base_vaddr;;) {
		struct range range = take_list_entry(reader, &list, &base);
		if (list.failed)
			return 0;
		int error = add_range(reader, range.start, range.end);
		if (error < 0)
			return error;
	}
}

static int read_split(struct range_reader *reader, Dwarf_Die *die)
{
	struct range range;
	if (read_address_or_offset(reader, die, DW_AT_low_pc, NULL, &range.start) &&
	    read_address_or_offset(reader, die, DW_AT_high_pc, &range.start, &range.end))
		return add_range(reader, range.start, range.end);

	Dwarf_Attribute list;
	return dwarf_attr(die, DW_AT_ranges, &list) != NULL ? read_list(reader, &list) : 0;
}

int die_read_ranges(struct range_reader *reader, Dwarf_Die *die)
{
	reader->ranges.count = 0;
	return reader->split != NULL ? read_split(reader, die) : read_ordinary(reader, die);
}

bool die_entry(const struct range_reader *reader, Dwarf_Die *die, uint64_t *vaddr)
{
	/* Compilers list a function's hot part first, although its cold part usually lies lower. */
	const uint64_t *first = reader->ranges.count > 0 ? &reader->ranges.items[0].start : NULL;
	if (read_address_or_offset(reader, die, DW_AT_entry_pc, first, vaddr))
		return true;
	if (first != NULL)
		*vaddr = *first;
	return first != NULL;
}
