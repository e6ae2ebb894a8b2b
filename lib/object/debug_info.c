/* SPDX-License-Identifier: BSD-2-Clause */
#include "object/debug_info.h"

#include "base/error.h"

static int create(struct object_file *object, void **data)
{
	struct units *units = NULL;
	int error = units_create(object_image(object), object_debug_image(object), &units);
	*data = units;
	return error;
}

static void destroy(void *units)
{
	units_destroy(units);
}

static size_t memory(const void *units)
{
	return ((const struct units *)units)->memory;
}

static const struct lazy_part units_part = { create, destroy, memory };

int object_units(struct object_file *object, const struct dwarf_finder *finder,
		 struct units **units)
{
	void *data;
	int error = object_lazy_part(object, &units_part, &data);
	if (error < 0)
		return error;
	*units = data;
	return units_find_common(*units, finder);
}

bool object_common_file_has_changed(const struct object_file *object)
{
	void *data;
	if (!object_has_lazy_part(object, &units_part, &data))
		return false;
	const struct image *common = ((const struct units *)data)->common_image;
	return common != NULL && pinned_file_changed(&common->pinned);
}

bool object_has_changed(const struct object_file *object)
{
	const struct image *debug = object_debug_image(object);
	return pinned_file_changed(&object_image(object)->pinned) ||
	       (debug != NULL && pinned_file_changed(&debug->pinned)) ||
	       object_common_file_has_changed(object);
}

int object_statements(struct object_file *object, const struct dwarf_finder *finder,
		      struct statement_search *search)
{
	struct units *units;
	int error = object_units(object, finder, &units);
	if (error != 0)
		return error == -ENOENT ? 0 : error;

	LOCK_UNITS_OR_FAIL(units);
	return statements_find(search, units, finder);
}
