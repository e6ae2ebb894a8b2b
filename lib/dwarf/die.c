/* SPDX-License-Identifier: BSD-2-Clause */
#include "dwarf/die.h"

#include "base/error.h"
#include "base/leb128.h"

#define MAX_DEPTH 2048

static const struct attribute_spec *specs_of(const struct die *die)
{
	return die->unit->abbrevs->specs.items + die->abbrev->first_spec;
}

static struct cursor bytes_at(const struct unit *unit, size_t position)
{
	struct cursor bytes = unit->bytes.cursor;
	bytes.failed = position > bytes.size;
	bytes.position = position;
	return bytes;
}

static void take_block(struct cursor *bytes, uint64_t size, struct attribute *attribute)
{
	attribute->number = size;
	attribute->bytes = cursor_bytes(bytes, size);
}

static void take_fixed(struct cursor *bytes, size_t size, struct attribute *attribute)
{
	if (size == 4) /* the usual sizes are constants here, so that each is one load */
		attribute->number = cursor_uint(bytes, 4);
	else if (size == 1)
		attribute->number = cursor_uint(bytes, 1);
	else if (size == 8)
		attribute->number = cursor_uint(bytes, 8);
	else if (size < 8)
		attribute->number = cursor_uint(bytes, size);
	else
		take_block(bytes, size, attribute);
}

static void take_variable(struct cursor *bytes, struct attribute *attribute)
{
	switch (attribute->form) {
	case DW_FORM_string:
		attribute->bytes = (const unsigned char *)cursor_string(bytes);
		break;
	case DW_FORM_block1:
		take_block(bytes, cursor_uint(bytes, 1), attribute);
		break;
	case DW_FORM_block2:
		take_block(bytes, cursor_uint(bytes, 2), attribute);
		break;
	case DW_FORM_block4:
		take_block(bytes, cursor_uint(bytes, 4), attribute);
		break;
	case DW_FORM_block:
	case DW_FORM_exprloc:
		take_block(bytes, cursor_uleb(bytes), attribute);
		break;
	case DW_FORM_sdata:
		attribute->number = cursor_sleb(bytes);
		break;
	case DW_FORM_udata:
	case DW_FORM_ref_udata:
	case DW_FORM_strx:
	case DW_FORM_addrx:
	case DW_FORM_rnglistx:
	case DW_FORM_loclistx:
	case DW_FORM_GNU_str_index:
	case DW_FORM_GNU_addr_index:
		attribute->number = cursor_uleb(bytes);
		break;
	default: /* nothing after an unknown form can be found */
		bytes->failed = true;
	}
}

static void take_value(const struct unit *unit, struct cursor *bytes,
		       const struct attribute_spec *spec, struct attribute *attribute)
{
	*attribute = (struct attribute){ .form = spec->form, .number = spec->constant };
	uint32_t size = spec->size;
	if (UNLIKELY(spec->form == DW_FORM_indirect)) {
		uint64_t form = cursor_uleb(bytes);
		attribute->form = (unsigned)MIN(form, UINT16_MAX);
		size = form_size(unit->format, form);
	}
	if (size == VARIABLE_SIZE)
		take_variable(bytes, attribute);
	else if (size > 0)
		take_fixed(bytes, size, attribute);
}

static inline void skip_values(const struct unit *unit, struct cursor *bytes,
			       const struct attribute_spec *specs, size_t count)
{
	struct attribute ignored;
	for (size_t i = 0; i < count; i++) {
		if (specs[i].size != VARIABLE_SIZE)
			cursor_bytes(bytes, specs[i].size);
		else
			take_value(unit, bytes, &specs[i], &ignored);
	}
}

enum entry {
	ENTRY_DIE,
	ENTRY_NULL, /* it ends a list of children */
	ENTRY_DAMAGED
};

/* Reads the entry at `position`. Of a null entry, only `end` is set. */
static ALWAYS_INLINE enum entry read_entry(struct unit *unit, size_t position, struct die *die)
{
	struct cursor bytes = bytes_at(unit, position);
	uint64_t code = cursor_uleb(&bytes);
	*die = (struct die){ unit, NULL, position, bytes.position, bytes.position };
	if (code == 0)
		return bytes.failed ? ENTRY_DAMAGED : ENTRY_NULL;

	die->abbrev = abbrev_find(unit->abbrevs, code);
	if (UNLIKELY(die->abbrev == NULL))
		return ENTRY_DAMAGED;
	if (die->abbrev->size != VARIABLE_SIZE) {
		die->end += die->abbrev->size;
		return die->end <= bytes.size ? ENTRY_DIE : ENTRY_DAMAGED;
	}
	struct cursor values = bytes;
	skip_values(unit, &values, specs_of(die), die->abbrev->spec_count);
	die->end = values.position;
	return values.failed ? ENTRY_DAMAGED : ENTRY_DIE;
}

bool die_at(struct unit *unit, size_t position, struct die *die)
{
	struct die found;
	if (position < unit->header_size || read_entry(unit, position, &found) != ENTRY_DIE)
		return false;
	*die = found;
	return true;
}

struct die die_root(const struct die *die)
{
	struct die root = *die;
	die_at(die->unit, die->unit->header_size, &root);
	return root;
}

bool die_child(const struct die *parent, struct die *child)
{
	return parent->abbrev->has_children && die_at(parent->unit, parent->end, child);
}

static bool is_within_unit(unsigned form)
{
	return form == DW_FORM_ref4 || form == DW_FORM_ref1 || form == DW_FORM_ref2 ||
	       form == DW_FORM_ref8 || form == DW_FORM_ref_udata;
}

/* gcc tells where the children of a DIE end. Returns 0 if that is not told, or leads backwards. */
static size_t stated_sibling(const struct die *die)
{
	struct attribute sibling;
	bool is_stated = die->abbrev->has_sibling && die_attribute(die, DW_AT_sibling, &sibling) &&
			 is_within_unit(sibling.form);
	return is_stated && sibling.number >= die->end ? sibling.number : 0;
}

/* Returns the position after a DIE and all below it. After damage, that is the unit's end. */
static size_t skip_tree(const struct die *top)
{
	struct die die = *top;
	for (size_t depth = 0;;) {
		size_t next = die.end;
		if (die.abbrev == NULL) {
			depth--;
		} else if (die.abbrev->has_children) {
			size_t sibling = stated_sibling(&die);
			depth += sibling == 0;
			next = sibling ?: next;
		}
		if (depth == 0)
			return next;
		if (read_entry(top->unit, next, &die) == ENTRY_DAMAGED)
			return top->unit->bytes.cursor.size;
	}
}

bool die_next_sibling(struct die *die)
{
	return die_at(die->unit, skip_tree(die), die);
}

/* Returns the attribute's index, or the count if the DIE lacks it. */
static size_t find_spec(const struct die *die, unsigned name)
{
	const struct attribute_spec *specs = specs_of(die);
	size_t index = 0;
	while (index < die->abbrev->spec_count && specs[index].name != name)
		index++;
	return index;
}

bool die_has(const struct die *die, unsigned name)
{
	return find_spec(die, name) < die->abbrev->spec_count;
}

bool die_attribute(const struct die *die, unsigned name, struct attribute *attribute)
{
	size_t index = find_spec(die, name);
	if (index == die->abbrev->spec_count)
		return false;

	struct cursor bytes = bytes_at(die->unit, die->values);
	skip_values(die->unit, &bytes, specs_of(die), index);
	take_value(die->unit, &bytes, &specs_of(die)[index], attribute);
	return true;
}

static bool either(const struct die *die, unsigned name, unsigned other,
		   struct attribute *attribute)
{
	return die_attribute(die, name, attribute) ||
	       (other != 0 && die_attribute(die, other, attribute));
}

static bool die_in_other_unit(struct unit *unit, uint64_t position, struct die *die)
{
	struct die root;
	unit->is_kept = true;
	return (unit->is_whole || unit_load(unit, &root) == 0) && die_at(unit, position, die);
}

static bool die_in_file(struct dwarf_file *file, uint64_t offset, struct die *die)
{
	struct unit *unit = file != NULL ? dwarf_file_unit_at(file, offset) : NULL;
	if (unit == die->unit)
		return die_at(unit, offset - unit->offset, die);
	return unit != NULL && die_in_other_unit(unit, offset - unit->offset, die);
}

bool die_follow(struct die *die, unsigned name)
{
	struct attribute reference;
	if (!die_attribute(die, name, &reference))
		return false;
	if (is_within_unit(reference.form))
		return die_at(die->unit, reference.number, die);

	struct dwarf_file *file = die->unit->file;
	if (reference.form == DW_FORM_ref_addr)
		return die_in_file(file, reference.number, die);
	if (reference.form == DW_FORM_GNU_ref_alt)
		return die_in_file(file->common, reference.number, die);

	struct unit *type = reference.form == DW_FORM_ref_sig8
				    ? dwarf_file_type_unit(file, reference.number)
				    : NULL;
	return type != NULL && die_in_other_unit(type, type->type_offset, die);
}

bool attribute_constant(const struct attribute *attribute, uint64_t *number)
{
	switch (attribute->form) {
	case DW_FORM_data1:
	case DW_FORM_data2:
	case DW_FORM_data4:
	case DW_FORM_data8:
	case DW_FORM_udata:
	case DW_FORM_sdata:
	case DW_FORM_implicit_const:
		*number = attribute->number;
		return true;
	default:
		return false;
	}
}

bool attribute_address(const struct unit *unit, const struct attribute *attribute, uint64_t *vaddr)
{
	switch (attribute->form) {
	case DW_FORM_addr:
		*vaddr = attribute->number;
		return true;
	case DW_FORM_addrx:
	case DW_FORM_addrx1:
	case DW_FORM_addrx2:
	case DW_FORM_addrx3:
	case DW_FORM_addrx4:
	case DW_FORM_GNU_addr_index:
		return unit_address(unit, attribute->number, vaddr);
	default:
		return false;
	}
}

bool attribute_block(const struct unit *unit, const struct attribute *attribute,
		     struct cursor *block)
{
	if (attribute->bytes == NULL || attribute->form == DW_FORM_string)
		return false;
	*block = image_cursor(unit->file->data.image, attribute->bytes, attribute->number);
	return true;
}

/* Before DWARF 4 an offset has the form of a constant. */
bool attribute_list(const struct unit *unit, const struct attribute *attribute,
		    enum debug_section section, uint64_t base, uint64_t *offset)
{
	*offset = attribute->number;
	if (attribute->form != DW_FORM_rnglistx && attribute->form != DW_FORM_loclistx)
		return attribute->form == DW_FORM_sec_offset ||
		       (unit->format.version < 4 && attribute_constant(attribute, offset));

	if (!debug_data_item(&unit->file->data, section, base, attribute->number,
			     unit->format.offset_size, offset))
		return false;
	*offset += base;
	return true;
}

static const char *indexed_string(const struct unit *unit, uint64_t index)
{
	struct debug_data *data = &unit->file->data;
	uint64_t offset;
	return debug_data_item(data, DEBUG_STR_OFFSETS, unit->str_offsets_base, index,
			       unit->format.offset_size, &offset)
		       ? debug_data_string(data, DEBUG_STR, offset)
		       : NULL;
}

const char *die_string(const struct die *die, unsigned name, unsigned other)
{
	struct attribute string;
	if (!either(die, name, other, &string))
		return NULL;

	struct dwarf_file *file = die->unit->file;
	switch (string.form) {
	case DW_FORM_string:
		return (const char *)string.bytes;
	case DW_FORM_strp:
		return debug_data_string(&file->data, DEBUG_STR, string.number);
	case DW_FORM_line_strp:
		return debug_data_string(&file->data, DEBUG_LINE_STR, string.number);
	case DW_FORM_GNU_strp_alt:
		return file->common != NULL
			       ? debug_data_string(&file->common->data, DEBUG_STR, string.number)
			       : NULL;
	case DW_FORM_strx:
	case DW_FORM_strx1:
	case DW_FORM_strx2:
	case DW_FORM_strx3:
	case DW_FORM_strx4:
	case DW_FORM_GNU_str_index:
		return indexed_string(die->unit, string.number);
	default:
		return NULL;
	}
}

uint64_t die_number(const struct die *die, unsigned name, unsigned other, uint64_t otherwise)
{
	struct attribute found;
	if (!either(die, name, other, &found))
		return otherwise;
	return found.form == DW_FORM_sec_offset || attribute_constant(&found, &found.number)
		       ? found.number
		       : otherwise;
}

bool die_address(const struct die *die, unsigned name, uint64_t *vaddr)
{
	struct attribute found;
	return die_attribute(die, name, &found) && attribute_address(die->unit, &found, vaddr);
}

bool die_flag(const struct die *die, unsigned name)
{
	struct attribute flag;
	return die_attribute(die, name, &flag) && (flag.form == DW_FORM_flag_present ||
						   (flag.form == DW_FORM_flag && flag.number != 0));
}

static bool can_hold_functions(unsigned tag)
{
	switch (tag) {
	case DW_TAG_subprogram:
	case DW_TAG_inlined_subroutine:
	case DW_TAG_lexical_block:
	case DW_TAG_try_block:
	case DW_TAG_catch_block:
	case DW_TAG_namespace:
	case DW_TAG_module:
	case DW_TAG_class_type:
	case DW_TAG_structure_type:
	case DW_TAG_union_type:
	case DW_TAG_enumeration_type:
		return true;
	default:
		return false;
	}
}

/* The states of the DIEs around the current one, but for the innermost. */
typedef VECTOR(size_t) outer_states;

static int walk(const struct die *root, size_t state, outer_states *outer, die_visitor *visit,
		void *arg)
{
	struct die die;
	for (size_t next = root->end; next < root->unit->bytes.cursor.size;) {
		enum entry entry = read_entry(root->unit, next, &die);
		next = die.end;
		if (entry == ENTRY_DAMAGED)
			return fail(ENOEXEC, "a DIE is damaged");
		if (entry == ENTRY_NULL) {
			if (outer->count == 0)
				return 0;
			state = outer->items[--outer->count];
			continue;
		}
		if (!can_hold_functions(die_tag(&die))) {
			next = die.abbrev->has_children ? skip_tree(&die) : next;
			continue;
		}

		size_t inner = state;
		int result = visit(arg, &die, &inner);
		if (result == 0 && die.abbrev->has_children) {
			result = outer->count < MAX_DEPTH
					 ? VECTOR_PUSH(outer, state)
					 : fail(ENOEXEC, "its DWARF nests too deeply");
			state = inner;
		}
		if (result != 0)
			return result;
	}
	return 0;
}

int die_walk(const struct die *root, size_t state, die_visitor *visit, void *arg)
{
	outer_states outer = { 0 };
	int result = root->abbrev->has_children ? walk(root, state, &outer, visit, arg) : 0;
	free(outer.items);
	return result;
}
