/* SPDX-License-Identifier: BSD-2-Clause */
#include "dwarf/die_location.h"

#include "base/leb128.h"
#include "base/macros.h"
#include "dwarf/die_ranges.h"

/* Compilers sort a list by address, but a function's cold part may come first. */
#define MAX_LIST_ENTRIES 1024

/* The kinds of entry in a split unit's list before DWARF 5. The first four are as in DWARF 5. */
#define GNU_LAST_KIND DW_LLE_startx_length

struct list_walk {
	const struct unit *unit;
	struct cursor list; /* at an entry; it fails at the end of the list */
	uint64_t base;
	struct range range; /* these two are of the last entry */
	uint64_t expression_size;
};

/* These three take an entry up to its expression, and return whether it has a location. */
static bool take_old_entry(struct list_walk *walk)
{
	size_t size = walk->unit->format.address_size;
	uint64_t start = cursor_uint(&walk->list, size);
	uint64_t end = cursor_uint(&walk->list, size);
	walk->list.failed |= start == 0 && end == 0;
	if (start == low_bytes(UINT64_MAX, (unsigned)size)) {
		walk->base = end;
		return false;
	}
	walk->range = (struct range){ walk->base + start, walk->base + end };
	walk->expression_size = cursor_uint(&walk->list, 2);
	return true;
}

static bool take_range(struct list_walk *walk, uint64_t kind)
{
	const struct unit *unit = walk->unit;
	struct cursor *list = &walk->list;
	struct range *range = &walk->range;
	size_t size = unit->format.address_size;
	switch (kind) {
	case DW_LLE_base_addressx:
		walk->base = unit_take_address(unit, list);
		return false;
	case DW_LLE_base_address:
		walk->base = cursor_uint(list, size);
		return false;
	case DW_LLE_startx_endx:
		range->start = unit_take_address(unit, list);
		range->end = unit_take_address(unit, list);
		return true;
	case DW_LLE_startx_length:
		range->start = unit_take_address(unit, list);
		range->end = range->start +
			     (unit->format.version < 5 ? cursor_uint(list, 4) : cursor_uleb(list));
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
	bool is_old = walk->unit->format.version < 5;
	if (is_old && walk->unit->skeleton == NULL)
		return take_old_entry(walk);

	uint64_t kind = cursor_uint(&walk->list, 1);
	if (!take_range(walk, is_old && kind > GNU_LAST_KIND ? DW_LLE_end_of_list : kind))
		return false;
	walk->expression_size = is_old ? cursor_uint(&walk->list, 2) : cursor_uleb(&walk->list);
	return true;
}

/*
 * If a function's first statement changes a parameter, the list may give the new value from the
 * entry on. GCC then puts an empty range with the old value before it.
 */
static struct die_location search_list(const struct unit *unit, enum debug_section section,
				       uint64_t offset, uint64_t entry_vaddr)
{
	struct debug_data *data = &unit->file->data;
	struct list_walk walk = { .unit = unit, .base = (unit->skeleton ?: unit)->base_vaddr };
	struct die_location first = { .kind = DIE_LOCATION_NONE };
	for (unsigned i = 0; i < MAX_LIST_ENTRIES && !walk.list.failed; i++) {
		walk.list = debug_data_at(data, section, offset, MAX_LIST_ENTRY_SIZE);
		bool has_location = take_entry(&walk);
		offset += walk.list.position;
		if (!has_location || walk.list.failed)
			continue;
		if (!fits(offset, walk.expression_size, debug_data_size(data, section)))
			break;

		struct cursor expression =
			debug_data_at(data, section, offset, walk.expression_size);
		offset += walk.expression_size;
		if (walk.range.start == entry_vaddr)
			return (struct die_location){ DIE_LOCATION_AT_ENTRY, expression };
		if (first.kind == DIE_LOCATION_NONE)
			first = (struct die_location){ DIE_LOCATION_LATER, expression };
	}
	return first;
}

struct die_location die_location(const struct die *die, unsigned name, uint64_t entry_vaddr)
{
	const struct unit *unit = die->unit;
	struct die_location location = { .kind = DIE_LOCATION_NONE };
	struct attribute attribute;
	if (!die_attribute(die, name, &attribute))
		return location;
	if (attribute_block(unit, &attribute, &location.expression)) {
		location.kind =
			location.expression.size > 0 ? DIE_LOCATION_SINGLE : DIE_LOCATION_NONE;
		return location;
	}

	enum debug_section section = unit->format.version < 5 ? DEBUG_LOC : DEBUG_LOCLISTS;
	uint64_t offset;
	if (debug_data_add_locations(&unit->file->data) < 0 ||
	    !attribute_list(unit, &attribute, section, unit->loclists_base, &offset))
		return location;
	return search_list(unit, section, offset, entry_vaddr);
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
static struct place take_constant(const struct unit *unit, struct cursor *expression, unsigned op)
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
					cursor_uint(expression, unit->format.address_size) };
	} else if (op == DW_OP_addrx || op == DW_OP_GNU_addr_index) {
		place = (struct place){ PLACE_IS_VADDR, unit_take_address(unit, expression) };
	} else {
		place.kind = PLACE_IS_COMPLEX;
	}
	return place;
}

static struct place take_place(const struct unit *unit, struct cursor *expression)
{
	unsigned op = (unsigned)cursor_uint(expression, 1);
	if (op == DW_OP_fbreg)
		return (struct place){ PLACE_IS_IN_FRAME, cursor_sleb(expression) };
	if (op == DW_OP_call_frame_cfa)
		return (struct place){ PLACE_IS_CFA, 0 };
	if (op == DW_OP_implicit_value)
		return constant_of_block(cursor_part(expression, cursor_uleb(expression)));

	struct place place = take_register(expression, op);
	if (place.kind == PLACE_IS_REGISTER)
		return place;
	place = take_constant(unit, expression, op);
	expression->failed |= cursor_uint(expression, 1) != DW_OP_stack_value;
	return place;
}

struct place place_of_expression(const struct unit *unit, struct cursor expression)
{
	struct place place = take_place(unit, &expression);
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
struct place place_of_constant(const struct die *die)
{
	struct attribute attribute;
	struct cursor block;
	uint64_t number;
	if (!die_attribute(die, DW_AT_const_value, &attribute))
		return (struct place){ PLACE_IS_COMPLEX, 0 };
	if (attribute_block(die->unit, &attribute, &block))
		return constant_of_block(block);
	if (!attribute_constant(&attribute, &number))
		return (struct place){ PLACE_IS_COMPLEX, 0 };
	return (struct place){ PLACE_IS_CONSTANT, number };
}
