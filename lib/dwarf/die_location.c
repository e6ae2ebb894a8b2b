/* SPDX-License-Identifier: BSD-2-Clause */
#include "dwarf/die_location.h"

#include "base/leb128.h"
#include "base/macros.h"

/* Compilers sort a list by address, but a function's cold part may come first. */
#define MAX_LIST_ENTRIES 1024

/* The kinds of entry in a split unit's list before DWARF 5. The first four are as in DWARF 5. */
#define GNU_LAST_KIND DW_LLE_startx_length

static void describe_whole_unit(struct location_reader *reader, Dwarf_Die *die)
{
	struct skeleton *unit = &reader->unit;
	Dwarf_Die root;
	if (dwarf_cu_die(die->cu, &root, &unit->version, NULL, &unit->address_size,
			 &unit->offset_size, NULL, NULL) == NULL)
		return;
	dwarf_lowpc(&root, &unit->base_vaddr);
	unit->addr_base = die_number(&root, DW_AT_addr_base, 0, 0);

	/* libdw refuses an offset into a section that it lacks. */
	Dwarf_Attribute base;
	if (dwarf_attr(&root, DW_AT_loclists_base, &base) != NULL) {
		struct cursor value = die_attribute_bytes(reader->info, &base);
		reader->offsets_base = cursor_uint(&value, unit->offset_size);
	}
}

struct location_reader location_reader_of(const struct units *units, const struct body *body)
{
	const struct debug_data *split = body->reader->split;
	struct location_reader reader = {
		.main = &units->main,
		.is_split = split != NULL,
		.info = (split ?: &units->main)->sections[DEBUG_INFO],
	};
	if (split != NULL) {
		reader.unit = *body->reader->skeleton;
		reader.offsets_base = reader.unit.offset_size == 8 ? 20 : 12; /* after the header */
	} else {
		describe_whole_unit(&reader, body->die);
	}
	const struct debug_data *lists = split ?: &units->locations;
	reader.lists = lists->sections[reader.unit.version < 5 ? DEBUG_LOC : DEBUG_LOCLISTS];
	return reader;
}

static uint64_t take_indexed(const struct location_reader *reader, struct cursor *from)
{
	return skeleton_take_address(&reader->unit, reader->main, from, 0);
}

static struct cursor take_block(struct cursor *from, uint64_t size)
{
	const void *bytes = cursor_bytes(from, size);
	return (struct cursor){ .bytes = bytes,
				.size = bytes != NULL ? size : 0,
				.big_endian = from->big_endian };
}

struct list_walk {
	const struct location_reader *reader;
	struct cursor list; /* it fails at the end */
	uint64_t base;
	struct range range; /* these two are of the last entry */
	struct cursor expression;
};

/* These three take an entry, and return whether it has a location. */
static bool take_old_entry(struct list_walk *walk)
{
	size_t size = walk->reader->unit.address_size;
	uint64_t start = cursor_uint(&walk->list, size);
	uint64_t end = cursor_uint(&walk->list, size);
	walk->list.failed |= start == 0 && end == 0;
	if (start == low_bytes(UINT64_MAX, (unsigned)size)) {
		walk->base = end;
		return false;
	}
	walk->range = (struct range){ walk->base + start, walk->base + end };
	walk->expression = take_block(&walk->list, cursor_uint(&walk->list, 2));
	return true;
}

static bool take_range(struct list_walk *walk, uint64_t kind)
{
	const struct location_reader *reader = walk->reader;
	struct cursor *list = &walk->list;
	struct range *range = &walk->range;
	size_t size = reader->unit.address_size;
	switch (kind) {
	case DW_LLE_base_addressx:
		walk->base = take_indexed(reader, list);
		return false;
	case DW_LLE_base_address:
		walk->base = cursor_uint(list, size);
		return false;
	case DW_LLE_startx_endx:
		range->start = take_indexed(reader, list);
		range->end = take_indexed(reader, list);
		return true;
	case DW_LLE_startx_length:
		range->start = take_indexed(reader, list);
		range->end = range->start +
			     (reader->unit.version < 5 ? cursor_uint(list, 4) : cursor_uleb(list));
		return true;
	case DW_LLE_offset_pair:
		range->start = walk->base + cursor_uleb(list);
		range->end = walk->base + cursor_uleb(list);
		return true;
	case DW_LLE_start_end:
		range->start = cursor_uint(list, size);
		range->end = cursor_uint(list, size);
		return true;
	case DW_LLE_start_length:
		range->start = cursor_uint(list, size);
		range->end = range->start + cursor_uleb(list);
		return true;
	default:
		list->failed = true;
		return false;
	}
}

static bool take_entry(struct list_walk *walk)
{
	bool is_old = walk->reader->unit.version < 5;
	if (is_old && !walk->reader->is_split)
		return take_old_entry(walk);

	uint64_t kind = cursor_uint(&walk->list, 1);
	if (!take_range(walk, is_old && kind > GNU_LAST_KIND ? DW_LLE_end_of_list : kind))
		return false;
	walk->expression = take_block(&walk->list, is_old ? cursor_uint(&walk->list, 2)
							  : cursor_uleb(&walk->list));
	return true;
}

/*
 * If a function's first statement changes a parameter, the list may give the new value from the
 * entry on. GCC then puts an empty range with the old value before it.
 */
static struct die_location search_list(const struct location_reader *reader, uint64_t offset,
				       uint64_t entry_vaddr)
{
	struct list_walk walk = { .reader = reader,
				  .list = reader->lists,
				  .base = reader->unit.base_vaddr };
	cursor_seek(&walk.list, offset);
	struct die_location first = { .kind = DIE_LOCATION_NONE };
	for (unsigned i = 0; i < MAX_LIST_ENTRIES && !walk.list.failed; i++) {
		if (!take_entry(&walk) || walk.list.failed)
			continue;
		if (walk.range.start == entry_vaddr)
			return (struct die_location){ DIE_LOCATION_AT_ENTRY, walk.expression };
		if (first.kind == DIE_LOCATION_NONE)
			first = (struct die_location){ DIE_LOCATION_LATER, walk.expression };
	}
	return first;
}

static bool read_block(const struct location_reader *reader, Dwarf_Attribute *attribute,
		       struct cursor *bytes)
{
	Dwarf_Block block;
	if (dwarf_formblock(attribute, &block) != 0)
		return false;
	*bytes = (struct cursor){ .bytes = block.data,
				  .size = block.length,
				  .big_endian = reader->info.big_endian };
	return true;
}

struct die_location die_location(const struct location_reader *reader, Dwarf_Die *die,
				 unsigned name, uint64_t entry_vaddr)
{
	struct die_location location = { .kind = DIE_LOCATION_NONE };
	Dwarf_Attribute attribute;
	if (dwarf_attr(die, name, &attribute) == NULL)
		return location;
	if (read_block(reader, &attribute, &location.expression)) {
		location.kind =
			location.expression.size > 0 ? DIE_LOCATION_SINGLE : DIE_LOCATION_NONE;
		return location;
	}

	size_t offset_size = reader->unit.offset_size;
	struct cursor value = die_attribute_bytes(reader->info, &attribute);
	uint64_t offset;
	if (attribute.form == DW_FORM_loclistx) {
		struct cursor offsets = reader->lists;
		cursor_seek(&offsets, reader->offsets_base + cursor_uleb(&value) * offset_size);
		offset = reader->offsets_base + cursor_uint(&offsets, offset_size);
		value.failed |= offsets.failed;
	} else {
		offset = cursor_uint(&value, offset_size);
	}
	return value.failed ? location : search_list(reader, offset, entry_vaddr);
}

static struct place take_register(struct cursor *expression, unsigned op)
{
	if (op >= DW_OP_reg0 && op <= DW_OP_reg31)
		return (struct place){ PLACE_IS_REGISTER, op - DW_OP_reg0 };
	if (op == DW_OP_regx)
		return (struct place){ PLACE_IS_REGISTER, cursor_uleb(expression) };
	return (struct place){ PLACE_IS_COMPLEX, 0 };
}

static struct place constant_of_block(struct cursor block)
{
	if (block.size == 0 || block.size > sizeof(uint64_t))
		return (struct place){ PLACE_IS_COMPLEX, 0 };
	return (struct place){ PLACE_IS_CONSTANT, cursor_uint(&block, block.size) };
}

/* Takes an operation that pushes a constant. */
static struct place take_constant(const struct location_reader *reader, struct cursor *expression,
				  unsigned op)
{
	struct place place = { .kind = PLACE_IS_CONSTANT };
	if (op >= DW_OP_lit0 && op <= DW_OP_lit31) {
		place.number = op - DW_OP_lit0;
	} else if (op >= DW_OP_const1u && op <= DW_OP_const8s) {
		size_t size = (size_t)1 << (op - DW_OP_const1u) / 2;
		place.number = (op - DW_OP_const1u) % 2 == 0
				       ? cursor_uint(expression, size)
				       : (uint64_t)cursor_int(expression, size);
	} else if (op == DW_OP_constu || op == DW_OP_consts) {
		place.number = cursor_leb128(expression, op == DW_OP_consts);
	} else if (op == DW_OP_addr) {
		place = (struct place){ PLACE_IS_VADDR,
					cursor_uint(expression, reader->unit.address_size) };
	} else if (op == DW_OP_addrx || op == DW_OP_GNU_addr_index) {
		place = (struct place){ PLACE_IS_VADDR, take_indexed(reader, expression) };
	} else {
		place.kind = PLACE_IS_COMPLEX;
	}
	return place;
}

static struct place take_place(const struct location_reader *reader, struct cursor *expression)
{
	unsigned op = (unsigned)cursor_uint(expression, 1);
	if (op == DW_OP_fbreg)
		return (struct place){ PLACE_IS_IN_FRAME, cursor_sleb(expression) };
	if (op == DW_OP_call_frame_cfa)
		return (struct place){ PLACE_IS_CFA, 0 };
	if (op == DW_OP_implicit_value)
		return constant_of_block(take_block(expression, cursor_uleb(expression)));

	struct place place = take_register(expression, op);
	if (place.kind == PLACE_IS_REGISTER)
		return place;
	place = take_constant(reader, expression, op);
	expression->failed |= cursor_uint(expression, 1) != DW_OP_stack_value;
	return place;
}

struct place place_of_expression(const struct location_reader *reader, struct cursor expression)
{
	struct place place = take_place(reader, &expression);
	if (!expression.failed && cursor_left(&expression) == 0 && place.kind != PLACE_IS_COMPLEX)
		return place;
	if (expression.size == 0 || expression.bytes[expression.size - 1] != DW_OP_stack_value)
		return (struct place){ PLACE_IS_COMPLEX, 0 };
	unsigned first = expression.bytes[0];
	return first >= DW_OP_breg0 && first <= DW_OP_breg31
		       ? (struct place){ PLACE_IS_FROM_REGISTER, first - DW_OP_breg0 }
		       : (struct place){ PLACE_IS_COMPUTED, 0 };
}

/* GCC writes a negative number as DW_FORM_sdata, so the other forms have no sign. */
struct place place_of_constant(const struct location_reader *reader, Dwarf_Die *die)
{
	Dwarf_Attribute attribute;
	struct cursor block;
	Dwarf_Word number;
	if (dwarf_attr(die, DW_AT_const_value, &attribute) == NULL)
		return (struct place){ PLACE_IS_COMPLEX, 0 };
	if (read_block(reader, &attribute, &block))
		return constant_of_block(block);
	if (dwarf_formudata(&attribute, &number) != 0)
		return (struct place){ PLACE_IS_COMPLEX, 0 };
	return (struct place){ PLACE_IS_CONSTANT, number };
}
