/* SPDX-License-Identifier: BSD-2-Clause */
#include "dwarf/unit_map.h"

#include <inttypes.h>

#include "base/error.h"
#include "base/leb128.h"
#include "base/log.h"

/* Marks a span that no root has borne out yet. The rest of its value is the index of its set. */
#define UNCONFIRMED ((uint32_t)1 << 31)

/* One unit's part of .debug_aranges. */
struct arange_set {
	uint64_t unit_offset;
	struct unit *unit;	  /* NULL until an address has led here */
	struct spans root_ranges; /* of that unit */
};

void unit_map_deinit(struct unit_map *map)
{
	VECTOR_FOR(set, &map->sets)
		spans_deinit(&set->root_ranges);
	free(map->sets.items);
	free(map->reader.ranges.items);
	free(map->with_code.items);
	spans_deinit(&map->by_vaddr);
	*map = (struct unit_map){ 0 };
}

size_t unit_map_memory(const struct unit_map *map)
{
	return map->sets.capacity * sizeof(struct arange_set) +
	       map->with_code.capacity * sizeof(struct unit *) + spans_memory(&map->by_vaddr);
}

/* Where units share code, such as an inline function, the linker kept the first one's. */
static void seal(struct spans *by_vaddr)
{
	spans_reverse(by_vaddr);
	spans_seal(by_vaddr);
}

static int add_code(struct spans *spans, const struct dwarf_file *file, struct range range,
		    size_t value)
{
	if (!image_has_code_at(file->data.image, range.start))
		return 0;
	return spans_add(spans, range.start, range.end, (uint32_t)value);
}

static bool may_have_code(const struct unit *unit)
{
	return unit->type == DW_UT_compile || unit->type == DW_UT_skeleton ||
	       unit->type == DW_UT_split_compile;
}

/* Adds the ranges that a unit's root has. Damage is logged, and is no failure. */
static int add_root(struct spans *spans, struct range_reader *reader, struct unit *unit,
		    size_t value)
{
	if (!may_have_code(unit))
		return 0;
	struct die root;
	int error = unit_load_root(unit, &root);
	reader->ranges.count = 0;
	if (error == 0 && may_have_code(unit)) /* before DWARF 5, only the root tells */
		error = die_read_ranges(reader, &root);
	unit_unload(unit);
	VECTOR_FOR(range, &reader->ranges)
		error = error < 0 ? error : add_code(spans, unit->file, *range, value);

	error = debug_data_check(&unit->file->data, error);
	if (error != -ENOEXEC)
		return error;
	log_line("%s: the unit at %#" PRIx64 " is skipped: %s", image_label(unit->file->data.image),
		 unit->offset, error_message());
	return 0;
}

/* Gives the ranges of one root. `ranges` is the caller's to free, even after a failure. */
static int read_root(struct unit_map *map, struct unit *unit, struct spans *ranges)
{
	spans_deinit(ranges);
	int error = add_root(ranges, &map->reader, unit, 0);
	spans_seal(ranges);
	return error;
}

static int add_roots(struct unit_map *map, struct dwarf_file *file)
{
	struct unit *unit;
	int error = 0;
	for (size_t i = 0; error == 0 && (unit = dwarf_file_unit(file, i)) != NULL; i++) {
		size_t spans_before = map->by_vaddr.all.count;
		error = add_root(&map->by_vaddr, &map->reader, unit, unit->number);
		if (error == 0 && map->by_vaddr.all.count > spans_before)
			error = VECTOR_PUSH(&map->with_code, unit);
	}
	return debug_data_check(&file->data, error);
}

/* After a failure, the units that had been found are found still. */
int unit_map_complete(struct unit_map *map, struct dwarf_file *file)
{
	if (map->is_complete)
		return 0;

	struct unit_map complete = { .is_complete = true };
	int error = add_roots(&complete, file);
	if (error < 0) {
		unit_map_deinit(&complete);
		return error;
	}
	seal(&complete.by_vaddr);
	unit_map_deinit(map);
	*map = complete;
	return 0;
}

uint32_t unit_map_owner(const struct unit_map *map, uint64_t vaddr)
{
	const struct span *span = spans_find(&map->by_vaddr, vaddr);
	return span != NULL ? span->value : NO_UNIT;
}

/* A set is a header, padding to the size of an entry, and entries of an address and a length. */
static int take_set(struct unit_map *map, const struct dwarf_file *file, struct cursor *section)
{
	size_t start = section->position;
	size_t offset_size;
	uint64_t length = cursor_initial_length(section, &offset_size);
	struct cursor set = *section;
	cursor_bytes(section, length);
	set.size = section->position;

	uint64_t version = cursor_uint(&set, 2);
	uint64_t unit_offset = cursor_uint(&set, offset_size);
	size_t size = cursor_uint(&set, 1);
	bool has_segments = cursor_uint(&set, 1) != 0;
	size_t index = map->sets.count;
	if (set.failed || version != 2 || (size != 4 && size != 8) || has_segments ||
	    index >= UNCONFIRMED ||
	    (index > 0 && unit_offset <= map->sets.items[index - 1].unit_offset))
		return -ENOEXEC;

	cursor_seek(&set, start + align_up(set.position - start, 2 * size));
	int error = VECTOR_PUSH(&map->sets, (struct arange_set){ .unit_offset = unit_offset });
	while (error == 0 && cursor_left(&set) >= 2 * size) {
		struct range range = { .start = cursor_uint(&set, size) };
		range.end = range.start + cursor_uint(&set, size);
		error = add_code(&map->by_vaddr, file, range, UNCONFIRMED | index);
	}
	return error;
}

static int read_sets(struct unit_map *map, struct dwarf_file *file)
{
	uint64_t size = debug_data_size(&file->data, DEBUG_ARANGES);
	CLEANUP(debug_bytes_deinit) struct debug_bytes bytes;
	int error = debug_data_read(&file->data, DEBUG_ARANGES, 0, size, &bytes);
	while (error == 0 && cursor_left(&bytes.cursor) > 0)
		error = take_set(map, file, &bytes.cursor);
	return error;
}

/* A damaged index is left empty, and so is one that does not follow the order of the units. */
static int read_aranges(struct unit_map *map, struct dwarf_file *file)
{
	int error = read_sets(map, file);
	if (error < 0)
		unit_map_deinit(map);
	seal(&map->by_vaddr);
	map->has_aranges = error == 0 || error == -ENOEXEC;
	return map->has_aranges ? 0 : error;
}

static bool has_set(const struct unit_map *map, const struct unit *unit)
{
	size_t at = VECTOR_BOUNDARY(&map->sets, set, set->unit_offset < unit->offset);
	return at < map->sets.count && map->sets.items[at].unit_offset == unit->offset;
}

/*
 * The code that a set claims may be that of an earlier unit which has no set. Returns 1 if there is
 * no such unit with code before `last`, 0 if there is, or a negative errno.
 */
static int is_first_claimant(struct unit_map *map, const struct unit *last)
{
	for (; map->checked_units < last->number; map->checked_units++) {
		struct unit *unit = last->file->units.items[map->checked_units];
		CLEANUP(spans_deinit) struct spans ranges = { 0 };
		int error = has_set(map, unit) ? 0 : read_root(map, unit, &ranges);
		if (error < 0 || ranges.all.count > 0)
			return error;
	}
	return 1;
}

/* Sets the set's `unit`, unless there is a doubt. */
static int check_set(struct unit_map *map, struct dwarf_file *file, struct arange_set *set)
{
	struct unit *unit = dwarf_file_unit_at(file, set->unit_offset);
	if (unit == NULL)
		return debug_data_check(&file->data, 0);
	int result = is_first_claimant(map, unit);
	if (result <= 0)
		return result;
	int error = read_root(map, unit, &set->root_ranges);
	if (error == 0)
		set->unit = unit;
	return error;
}

/* Gives a span the number of its unit, if the unit's root has all of it. */
static int confirm(struct unit_map *map, struct dwarf_file *file, struct span *span)
{
	struct arange_set *set = &map->sets.items[span->value & ~UNCONFIRMED];
	int error = set->unit == NULL ? check_set(map, file, set) : 0;
	if (set->unit == NULL)
		return error;

	const struct span *range = spans_find(&set->root_ranges, span->start);
	if (range != NULL && range->end >= span->end)
		span->value = set->unit->number;
	return 0;
}

static NEVER_INLINE int find_slowly(struct unit_map *map, struct dwarf_file *file, uint64_t vaddr,
				    uint32_t *number)
{
	int error = map->has_aranges ? 0 : read_aranges(map, file);
	const struct span *found = spans_find(&map->by_vaddr, vaddr);
	if (found != NULL)
		error = confirm(map, file,
				&map->by_vaddr.all.items[found - map->by_vaddr.all.items]);
	if (error == 0 && (found == NULL || (found->value & UNCONFIRMED) != 0))
		error = unit_map_complete(map, file);
	*number = error == 0 ? unit_map_owner(map, vaddr) : NO_UNIT;
	return error;
}

int unit_map_find(struct unit_map *map, struct dwarf_file *file, uint64_t vaddr, uint32_t *number)
{
	*number = unit_map_owner(map, vaddr);
	bool is_sure = map->is_complete || (*number != NO_UNIT && (*number & UNCONFIRMED) == 0);
	return is_sure ? 0 : find_slowly(map, file, vaddr, number);
}
