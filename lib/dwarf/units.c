/* SPDX-License-Identifier: BSD-2-Clause */
#include "dwarf/units.h"

#include <string.h>

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"

struct common_link {
	struct units *units;
	char build_id[2 * MAX_BUILD_ID + 1];
};

/* Takes `image` as the common file, unless another thread has found one meanwhile. */
static int adopt_common(struct units *units, struct image *image)
{
	LOCK_UNITS_OR_FAIL(units);
	if (units->main.common != NULL)
		return 0;

	int error = dwarf_file_init(&units->common, image, false, &units->failure);
	if (error == 0) {
		units->main.common = &units->common;
		units->common_image = image;
		units->generation++;
	}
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
	const struct image *image = units->main.data.image;
	char bytes[PATH_MAX + MAX_BUILD_ID];
	struct section_data section;
	int error = section_data_find(image, ".gnu_debugaltlink", &section);
	if (error < 0 || section.size == 0 || section.size > sizeof(bytes))
		return error;
	error = section_data_read(&section, bytes);
	if (error < 0)
		return error;

	struct common_link link = { .units = units };
	struct cursor cursor = image_cursor(image, bytes, section.size);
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
	if (error_ends_search(result))
		return result;
	if (result == 1)
		*missed_by = finder->serial;
	else
		units->common_search_done = true;
	return 0;
}

int units_find_common(struct units *units, const struct dwarf_finder *finder)
{
	return dwarf_file_is_present(&units->main) ? find_common(units, finder) : -ENOENT;
}

void units_end_question(struct units *const *asked)
{
	struct units *units = *asked;
	units->failure = 0;
	debug_data_close(&units->main.data);
	size_t memory = dwarf_file_memory(&units->main) + unit_map_memory(&units->map);
	if (units->main.common != NULL) {
		debug_data_close(&units->common.data);
		memory += dwarf_file_memory(&units->common);
	}
	atomic_store_explicit(&units->memory, memory, memory_order_relaxed);
}

void units_destroy(struct units *units)
{
	unit_map_deinit(&units->map);
	dwarf_file_deinit(&units->main);
	dwarf_file_deinit(&units->common);
	free(units);
}

static int use_dwarf(struct units *units, struct image *image)
{
	if (image == NULL || dwarf_file_is_present(&units->main))
		return 0;

	/* The DWARF of a relocatable file means nothing until it is linked. */
	if (image->header.e_type == ET_REL)
		return 0;

	int error = dwarf_file_init(&units->main, image, false, &units->failure);
	if (error_ends_search(error))
		return error;
	if (error < 0 && error != -ENOENT)
		log_line("%s: its DWARF is skipped: %s", image_label(image), error_message());
	return 0;
}

int units_create(struct image *image, struct image *debug, struct units **result)
{
	struct units *units = calloc(1, sizeof(*units));
	if (units == NULL)
		return fail_memory();

	int error = use_dwarf(units, debug);
	if (error == 0)
		error = use_dwarf(units, image);
	if (error < 0) {
		units_destroy(units);
		return error;
	}
	units->generation = 1;
	units->memory = dwarf_file_memory(&units->main);
	*result = units;
	return 0;
}
