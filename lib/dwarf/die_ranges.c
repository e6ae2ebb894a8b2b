/* SPDX-License-Identifier: BSD-2-Clause */
#include "dwarf/die_ranges.h"

#include "base/error.h"
#include "base/leb128.h"

/* DIEs can share a list, which lets a small file ask for much work. Real ones stay far below. */
#define MAX_RANGES (32 * MIB)

static int add_range(struct range_reader *reader, struct range range)
{
	if (++reader->ranges_read > MAX_RANGES)
		return fail(ENOEXEC, "its DWARF has too many address ranges");
	return range.start < range.end ? VECTOR_PUSH(&reader->ranges, range) : 0;
}

/* Reads an attribute that is an address, or a distance from `*base` where there is one. */
static bool read_address_or_offset(const struct die *die, unsigned name, const uint64_t *base,
				   uint64_t *vaddr)
{
	struct attribute attribute;
	uint64_t distance;
	if (!die_attribute(die, name, &attribute))
		return false;
	if (!attribute_constant(&attribute, &distance))
		return attribute_address(die->unit, &attribute, vaddr);
	if (base != NULL)
		*vaddr = *base + distance;
	return base != NULL;
}

/* These two take one entry of a list. At the end of the list, the cursor fails. */
static struct range take_old_entry(const struct unit *unit, struct cursor *list, uint64_t *base)
{
	size_t size = unit->format.address_size;
	uint64_t start = cursor_uint(list, size);
	uint64_t end = cursor_uint(list, size);
	list->failed |= start == 0 && end == 0;
	if (start != (size == 8 ? UINT64_MAX : UINT32_MAX))
		return (struct range){ *base + start, *base + end };
	*base = end;
	return (struct range){ 0 };
}

static struct range take_entry(const struct unit *unit, struct cursor *list, uint64_t *base)
{
	size_t size = unit->format.address_size;
	struct range range = { 0 };
	switch (cursor_uint(list, 1)) {
	case DW_RLE_base_addressx:
		*base = unit_take_address(unit, list);
		break;
	case DW_RLE_base_address:
		*base = cursor_uint(list, size);
		break;
	case DW_RLE_startx_endx:
		range.start = unit_take_address(unit, list);
		range.end = unit_take_address(unit, list);
		break;
	case DW_RLE_startx_length:
		range.start = unit_take_address(unit, list);
		range.end = range.start + cursor_uleb(list);
		break;
	case DW_RLE_offset_pair:
		range.start = *base + cursor_uleb(list);
		range.end = *base + cursor_uleb(list);
		break;
	case DW_RLE_start_end:
		range.start = cursor_uint(list, size);
		range.end = cursor_uint(list, size);
		break;
	case DW_RLE_start_length:
		range.start = cursor_uint(list, size);
		range.end = range.start + cursor_uleb(list);
		break;
	default:
		list->failed = true;
	}
	return range;
}

static int read_list(struct range_reader *reader, const struct unit *unit, uint64_t offset)
{
	bool is_old = unit->format.version < 5;
	struct debug_data *data = &unit->file->data;
	if (is_old && unit->skeleton != NULL) { /* its lists lie in the main file */
		data = &unit->skeleton->file->data;
		offset += unit->skeleton->split_ranges_base;
	}

	for (uint64_t base = (unit->skeleton ?: unit)->base_vaddr;;) {
		struct cursor entry = debug_data_at(data, is_old ? DEBUG_RANGES : DEBUG_RNGLISTS,
						    offset, MAX_LIST_ENTRY_SIZE);
		struct range range = is_old ? take_old_entry(unit, &entry, &base)
					    : take_entry(unit, &entry, &base);
		int error = entry.failed ? 0 : add_range(reader, range);
		if (error < 0 || entry.failed)
			return error;
		offset += entry.position;
	}
}

int die_read_ranges(struct range_reader *reader, const struct die *die)
{
	reader->ranges.count = 0;
	struct range range;
	if (die_address(die, DW_AT_low_pc, &range.start) &&
	    read_address_or_offset(die, DW_AT_high_pc, &range.start, &range.end))
		return add_range(reader, range);

	const struct unit *unit = die->unit;
	struct attribute list;
	uint64_t offset;
	if (!die_attribute(die, DW_AT_ranges, &list) ||
	    !attribute_list(unit, &list, DEBUG_RNGLISTS, unit->rnglists_base, &offset))
		return 0;
	return read_list(reader, unit, offset);
}

bool die_entry(const struct range_reader *reader, const struct die *die, uint64_t *vaddr)
{
	/* Compilers list a function's hot part first, although its cold part usually lies lower. */
	const uint64_t *first = reader->ranges.count > 0 ? &reader->ranges.items[0].start : NULL;
	if (read_address_or_offset(die, DW_AT_entry_pc, first, vaddr))
		return true;
	if (first != NULL)
		*vaddr = *first;
	return first != NULL;
}
