/* SPDX-License-Identifier: BSD-2-Clause */
#include "dwarf/unit.h"

#include "base/error.h"
#include "base/leb128.h"
#include "dwarf/die.h"

#define MAX_HEADER_SIZE 40
#define MAX_UNITS	(8 * MIB)

/* Enough for nearly every root. Only a long list of options in the producer's name needs more. */
#define USUAL_ROOT_SIZE KIB

int dwarf_file_init(struct dwarf_file *file, struct image *image, bool is_split, int *failure)
{
	*file = (struct dwarf_file){ 0 };
	return debug_data_init(&file->data, image, is_split, failure);
}

static size_t copied_size(const struct unit *unit)
{
	return unit->bytes.copy != NULL ? unit->bytes.cursor.size : 0;
}

static void free_bytes(struct unit *unit)
{
	unit->file->loaded_size -= copied_size(unit);
	debug_bytes_deinit(&unit->bytes);
	unit->is_whole = false;
	free(unit->scopes.items);
	memset(&unit->scopes, 0, sizeof(unit->scopes));
}

void dwarf_file_deinit(struct dwarf_file *file)
{
	VECTOR_FOR(unit, &file->units) {
		free_bytes(*unit);
		free(*unit);
	}
	free(file->units.items);
	free(file->types.items);
	abbrev_tables_deinit(&file->abbrevs);
	debug_data_deinit(&file->data);
	*file = (struct dwarf_file){ 0 };
}

size_t dwarf_file_memory(const struct dwarf_file *file)
{
	return file->data.memory + file->units.count * sizeof(struct unit) + file->abbrevs.memory +
	       file->loaded_size;
}

static bool is_type_unit(const struct unit *unit)
{
	return unit->type == DW_UT_type || unit->type == DW_UT_split_type;
}

/* Returns false if the header does not even tell where the unit ends. */
static bool take_header(struct cursor *header, uint64_t room, struct unit *unit)
{
	size_t offset_size;
	uint64_t length = cursor_initial_length(header, &offset_size);
	if (header->failed || !fits(header->position, length, room))
		return false;
	unit->size = header->position + length;

	struct unit_format *format = &unit->format;
	format->offset_size = (uint8_t)offset_size;
	format->version = (uint16_t)cursor_uint(header, 2);
	unit->type = format->version >= 5 ? (uint8_t)cursor_uint(header, 1) : DW_UT_compile;
	if (format->version >= 5)
		format->address_size = (uint8_t)cursor_uint(header, 1);
	unit->abbrev_offset = cursor_uint(header, offset_size);
	if (format->version < 5)
		format->address_size = (uint8_t)cursor_uint(header, 1);

	if (is_type_unit(unit) || unit->type == DW_UT_skeleton || unit->type == DW_UT_split_compile)
		unit->id = cursor_uint(header, 8);
	if (is_type_unit(unit))
		unit->type_offset = cursor_uint(header, offset_size);
	unit->header_size = (uint8_t)header->position;

	if (format->version < 2 || format->version > 5 ||
	    (format->address_size != 4 && format->address_size != 8))
		unit->type = 0;
	return !header->failed && unit->header_size <= unit->size;
}

static uint64_t discovered_size(const struct dwarf_file *file)
{
	if (file->units.count == 0)
		return 0;
	const struct unit *last = file->units.items[file->units.count - 1];
	return last->offset + last->size;
}

static int add_unit(struct dwarf_file *file, const struct unit *found)
{
	int error = VECTOR_RESERVE(&file->units, 1);
	if (error == 0 && is_type_unit(found))
		error = VECTOR_RESERVE(&file->types, 1);
	struct unit *unit = error == 0 ? malloc(sizeof(*unit)) : NULL;
	if (unit == NULL)
		return fail_memory();

	*unit = *found;
	file->units.items[file->units.count++] = unit;
	if (is_type_unit(unit))
		file->types.items[file->types.count++] = unit;
	return 0;
}

static int compare_signatures(const void *left, const void *right)
{
	return COMPARE((*(struct unit *const *)left)->id, (*(struct unit *const *)right)->id);
}

/* Returns false at the end of the section, at damage, and after a failure. */
static bool discover_unit(struct dwarf_file *file)
{
	struct debug_data *data = &file->data;
	if (file->has_all_units || debug_data_check(data, 0) < 0)
		return false;

	struct unit unit = { .file = file,
			     .number = (uint32_t)file->units.count,
			     .offset = discovered_size(file) };
	uint64_t room = debug_data_size(data, DEBUG_INFO) - unit.offset;
	unsigned char bytes[MAX_HEADER_SIZE];
	struct cursor header = image_cursor(data->image, bytes, MIN(room, sizeof(bytes)));
	if (debug_data_copy(data, DEBUG_INFO, unit.offset, bytes, header.size) < 0)
		return false;
	if (unit.number < MAX_UNITS && take_header(&header, room, &unit))
		return debug_data_note(data, add_unit(file, &unit)) == 0;

	file->has_all_units = true;
	VECTOR_SORT(&file->types, compare_signatures);
	return false;
}

struct unit *dwarf_file_unit(struct dwarf_file *file, size_t number)
{
	while (number >= file->units.count)
		if (!discover_unit(file))
			return NULL;
	return file->units.items[number];
}

struct unit *dwarf_file_unit_at(struct dwarf_file *file, uint64_t offset)
{
	while (offset >= discovered_size(file))
		if (!discover_unit(file))
			return NULL;
	return file->units
		.items[VECTOR_BOUNDARY(&file->units, unit, (*unit)->offset <= offset) - 1];
}

struct unit *dwarf_file_type_unit(struct dwarf_file *file, uint64_t signature)
{
	dwarf_file_unit(file, MAX_UNITS);
	size_t at = VECTOR_BOUNDARY(&file->types, unit, (*unit)->id < signature);
	return at < file->types.count && file->types.items[at]->id == signature
		       ? file->types.items[at]
		       : NULL;
}

/* Without a base, a unit uses the first table of its section, as a split unit always does. */
static void read_bases(struct unit *unit, const struct die *root)
{
	uint64_t length_size = unit->format.offset_size == 8 ? 12 : 4;
	uint64_t first_string = unit->format.version >= 5 ? length_size + 4 : 0;
	uint64_t first_list = length_size + 8;
	unit->addr_base = die_number(root, DW_AT_addr_base, DW_AT_GNU_addr_base, 0);
	unit->str_offsets_base = die_number(root, DW_AT_str_offsets_base, 0, first_string);
	unit->rnglists_base = die_number(root, DW_AT_rnglists_base, 0, first_list);
	unit->loclists_base = die_number(root, DW_AT_loclists_base, 0, first_list);
	unit->split_ranges_base = die_number(root, DW_AT_GNU_ranges_base, 0, 0);
	if (!die_address(root, DW_AT_low_pc, &unit->base_vaddr) &&
	    !die_address(root, DW_AT_entry_pc, &unit->base_vaddr))
		unit->base_vaddr = 0;
}

static void read_old_type(struct unit *unit, const struct die *root)
{
	unit->id = die_number(root, DW_AT_GNU_dwo_id, 0, 0);
	if (die_tag(root) == DW_TAG_partial_unit)
		unit->type = DW_UT_partial;
	else if (unit->file->data.is_split)
		unit->type = DW_UT_split_compile;
}

static int load_abbrevs(struct unit *unit, uint64_t code)
{
	struct dwarf_file *file = unit->file;
	int error = unit->abbrevs == NULL ? abbrev_tables_get(&file->abbrevs, unit->abbrev_offset,
							      unit->format, &unit->abbrevs)
					  : 0;
	if (error == 0)
		error = abbrev_table_load(&file->abbrevs, unit->abbrevs, &file->data, code);
	return debug_data_note(&file->data, error);
}

static int load_bytes(struct unit *unit, uint64_t size)
{
	if (unit->bytes.cursor.size >= size)
		return 0;
	free_bytes(unit);
	int error =
		debug_data_read(&unit->file->data, DEBUG_INFO, unit->offset, size, &unit->bytes);
	unit->file->loaded_size += copied_size(unit);
	return error;
}

static uint64_t root_code(const struct unit *unit)
{
	struct cursor bytes = unit->bytes.cursor;
	cursor_seek(&bytes, unit->header_size);
	return cursor_uleb(&bytes);
}

static int load(struct unit *unit, bool whole, struct die *root)
{
	if (unit->type == 0)
		return fail(ENOEXEC, "a unit is of an unknown kind");
	int error = load_bytes(unit, whole ? unit->size : MIN(unit->size, USUAL_ROOT_SIZE));
	if (error == 0)
		error = load_abbrevs(unit, whole ? ALL_ABBREVS : root_code(unit));
	if (error < 0)
		return error;
	if (!die_at(unit, unit->header_size, root))
		return fail(ENOEXEC, "a unit's first DIE is damaged");

	read_bases(unit, root);
	if (unit->format.version < 5)
		read_old_type(unit, root);
	error = debug_data_check(&unit->file->data, 0);
	unit->is_whole |= whole && error == 0;
	return error;
}

int unit_load(struct unit *unit, struct die *root)
{
	return load(unit, true, root);
}

int unit_load_root(struct unit *unit, struct die *root)
{
	int error = load(unit, false, root);
	return error == -ENOEXEC ? unit_load(unit, root) : error;
}

void unit_unload(struct unit *unit)
{
	if (unit->is_kept)
		return;
	free_bytes(unit);
	if (unit->abbrevs != NULL)
		abbrev_table_unload(&unit->file->abbrevs, unit->abbrevs);
}

bool unit_address(const struct unit *unit, uint64_t index, uint64_t *vaddr)
{
	const struct unit *owner = unit->skeleton ?: unit;
	return debug_data_item(&owner->file->data, DEBUG_ADDR, owner->addr_base, index,
			       owner->format.address_size, vaddr);
}

uint64_t unit_take_address(const struct unit *unit, struct cursor *from)
{
	uint64_t vaddr = 0;
	from->failed |= !unit_address(unit, cursor_uleb(from), &vaddr);
	return vaddr;
}
