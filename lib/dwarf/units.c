/* SPDX-License-Identifier: BSD-2-Clause */
#include "dwarf/units.h"

#include <string.h>

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "dwarf/libdw_guard.h"

int units_guarded(struct units *units, int (*read)(void *arg), void *arg)
{
	int error = debug_data_begin(&units->main);
	if (error == 0 && debug_data_present(&units->common))
		error = debug_data_begin(&units->common);
	if (error == 0 && units->common.dwarf != NULL)
		dwarf_setalt(units->main.dwarf, units->common.dwarf);
	if (error < 0)
		return error;

	error = libdw_guarded(read, arg);
	if (error == -ENOMEM) {
		debug_data_abandon(&units->main);
		debug_data_abandon(&units->common);
	}
	return error;
}

struct common_link {
	struct units *units;
	char build_id[2 * MAX_BUILD_ID + 1];
};

/* Takes `image` as the common file, unless another thread has found one meanwhile. */
static int adopt_common(struct units *units, const struct image *image)
{
	LOCK_OR_FAIL(&units->lock);
	if (debug_data_present(&units->common))
		return 0;

	int error = debug_data_init(&units->common, image, DEBUG_WHOLE);
	if (error == 0)
		units->generation = 0;
	return error;
}

static int consider_common(void *arg, struct image *image)
{
	struct common_link *link = arg;
	if (strcmp(image->build_id, link->build_id) != 0)
		return fail(ENOENT, "its build ID is not %s", link->build_id);
	int error = adopt_common(link->units, image);
	return error == 0 || error_is_shortage(error) ? error
						      : fail(ENOENT, "it has no sound DWARF");
}

/* .gnu_debugaltlink holds a path and then a build ID. Returns 1 if that file is not found. */
static int follow_common_link(struct units *units, const struct dwarf_finder *finder)
{
	char bytes[PATH_MAX + MAX_BUILD_ID];
	struct section_data section;
	int error = section_data_find(units->image, ".gnu_debugaltlink", &section);
	if (error < 0 || section.size == 0 || section.size > sizeof(bytes))
		return error;
	error = section_data_read(&section, bytes);
	if (error < 0)
		return error;

	struct common_link link = { .units = units };
	struct cursor cursor = image_cursor(units->image, bytes, section.size);
	const struct wanted_file wanted = { .name = cursor_string(&cursor),
					    .build_id = link.build_id,
					    .consider = consider_common,
					    .arg = &link };
	if (cursor_left(&cursor) == 0 || cursor_left(&cursor) > MAX_BUILD_ID)
		return 0;
	text_format_hex(link.build_id, cursor.bytes + cursor.position, cursor_left(&cursor));
	error = finder->find(finder, &wanted);
	return error == -ENOENT ? 1 : error;
}

static int find_common(struct units *units, const struct dwarf_finder *finder)
{
	_Atomic uint64_t *missed_by =
		&units->common_missed_by[finder->serial % ARRAY_LEN(units->common_missed_by)];
	if (units->common_search_done || *missed_by == finder->serial)
		return 0;

	int result = follow_common_link(units, finder);
	if (error_is_shortage(result))
		return result;
	if (result == 1)
		*missed_by = finder->serial;
	else
		units->common_search_done = true;
	return 0;
}

static struct skeleton skeleton_of(Dwarf_Die *die)
{
	struct skeleton skeleton = { .file = die_string(die, DW_AT_dwo_name, DW_AT_GNU_dwo_name) };
	if (skeleton.file == NULL)
		return skeleton;

	/* Asking for the sub-DIE here would make libdw open the .dwo file. */
	dwarf_cu_info(die->cu, &skeleton.version, NULL, NULL, NULL, &skeleton.id,
		      &skeleton.address_size, &skeleton.offset_size);
	dwarf_lowpc(die, &skeleton.base_vaddr);
	skeleton.addr_base = die_number(die, DW_AT_addr_base, DW_AT_GNU_addr_base, 0);
	skeleton.ranges_base = die_number(die, DW_AT_GNU_ranges_base, 0, 0);
	return skeleton;
}

struct lister {
	struct units *units;
	struct range_reader reader;
};

/* Each unit's own ranges are used, as clang writes no .debug_aranges. */
static int add_unit(struct lister *lister, Dwarf_Die *die)
{
	struct units *units = lister->units;
	size_t spans_before = units->by_vaddr.all.count;
	int error = VECTOR_RESERVE(&units->all, 1);
	if (error == 0)
		error = die_read_ranges(&lister->reader, die);
	VECTOR_FOR(range, &lister->reader.ranges)
		if (error == 0 && image_has_code_at(units->image, range->start))
			error = spans_add(&units->by_vaddr, range->start, range->end,
					  (uint32_t)units->all.count);
	if (units->by_vaddr.all.count == spans_before)
		return error;

	units->all.items[units->all.count++] = (struct unit){
		.die_offset = dwarf_dieoffset(die),
		.line_offset = die_number(die, DW_AT_stmt_list, 0, NO_LINES),
		.folder = die_string(die, DW_AT_comp_dir, 0),
		.skeleton = skeleton_of(die),
	};
	return error;
}

static int add_units(void *arg)
{
	struct lister *lister = arg;
	Dwarf_CU *unit = NULL;
	Dwarf_Die die;
	uint8_t type;
	int error = 0;
	while (error == 0 && dwarf_get_units(lister->units->main.dwarf, unit, &unit, NULL, &type,
					     &die, NULL) == 0)
		if (type == DW_UT_compile || type == DW_UT_skeleton || type == DW_UT_split_compile)
			error = add_unit(lister, &die);
	return error;
}

static int list_units(struct units *units)
{
	units->all.count = 0;
	spans_deinit(&units->by_vaddr);
	struct lister lister = { .units = units, .reader.main = &units->main };
	int error = units_guarded(units, add_units, &lister);
	free(lister.reader.ranges.items);
	if (error_is_shortage(error))
		return error;
	if (error < 0)
		log_line("%s: some units are skipped: %s", image_label(units->image),
			 error_message());

	/* Where units share code, such as an inline function, the linker kept the first one's. */
	spans_reverse(&units->by_vaddr);
	spans_seal(&units->by_vaddr);
	units->generation = debug_data_present(&units->common) ? 2 : 1;
	units->memory = units->main.copy.file.size + units->common.copy.file.size +
			units->locations.copy.file.size +
			units->all.capacity * sizeof(struct unit) + spans_memory(&units->by_vaddr);
	return 0;
}

int units_update(struct units *units)
{
	return units->generation == 0 ? list_units(units) : 0;
}

int units_load_locations(struct units *units)
{
	if (units->has_loaded_locations)
		return 0;
	int error = debug_data_init(&units->locations, units->image, DEBUG_LOCATIONS);
	if (error_is_shortage(error))
		return error;
	if (error < 0)
		log_line("%s: its location lists are skipped: %s", image_label(units->image),
			 error_message());
	units->has_loaded_locations = true;
	units->memory += units->locations.copy.file.size;
	return 0;
}

void units_destroy(struct units *units)
{
	debug_data_deinit(&units->locations);
	debug_data_deinit(&units->main);
	debug_data_deinit(&units->common);
	free(units->all.items);
	spans_deinit(&units->by_vaddr);
	free(units);
}

static int copy_dwarf(struct units *units, const struct image *image)
{
	if (image == NULL || debug_data_present(&units->main))
		return 0;

	/* The DWARF of a relocatable file means nothing until it is linked. */
	if (image->header.e_type == ET_REL)
		return 0;

	units->image = image;
	int error = debug_data_init(&units->main, image, DEBUG_WHOLE);
	if (error < 0 && error != -ENOENT)
		log_line("%s: its DWARF is skipped: %s", image_label(units->image),
			 error_message());
	return error_is_shortage(error) ? error : 0;
}

int units_create(const struct image *image, const struct image *debug, struct units **result)
{
	struct units *units = calloc(1, sizeof(*units));
	if (units == NULL)
		return fail_memory();

	int error = copy_dwarf(units, debug);
	if (error == 0)
		error = copy_dwarf(units, image);
	if (error < 0) {
		units_destroy(units);
		return error;
	}
	units->memory = units->main.copy.file.size;
	*result = units;
	return 0;
}

int units_find_common(struct units *units, const struct dwarf_finder *finder)
{
	return debug_data_present(&units->main) ? find_common(units, finder) : -ENOENT;
}
