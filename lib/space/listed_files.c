/* SPDX-License-Identifier: BSD-2-Clause */
#include "space/listed_files.h"

#include "base/error.h"

static void set_extent(const struct image *image, struct module_spec *spec)
{
	VECTOR_FOR(segment, &image->segments) {
		struct mapping mapping;
		if (!mapping_of_segment(image, segment, spec->path, &mapping))
			continue;
		mapping.start += spec->bias;
		mapping.end += spec->bias;
		if (spec->end == 0 || mapping.start < spec->lowest.start)
			spec->lowest = mapping;
		spec->end = MAX(spec->end, mapping.end);
	}
}

static int create_module(const struct layout *layout, const struct listed_file *file,
			 struct module **module)
{
	struct module_spec spec = {
		.path = file->path,
		.loaded_as = file->loaded_as,
		.problem = file->problem,
		.object = file->object,
		.lowest.path = file->path,
		.bias = file->bias,
		/* The kernel's objects share pages with each other, and with free memory. */
		.page_size = file->is_loaded ? 1 : mappings_page_size(&layout->mappings),
		.flags = file->flags | (layout->modules.count == 0 ? PROC_OBJECT_PROGRAM : 0),
	};
	if (file->object != NULL)
		set_extent(object_image(file->object), &spec);
	else
		spec.flags |= PROC_OBJECT_MISSING;

	int error = module_create(&spec, module);
	if (error == 0)
		(*module)->is_transient = file->is_transient;
	return error;
}

/* A loaded object has one place, so the module of an earlier scan still fits it. */
static int get_module(const struct layout *layout, module_vector *known,
		      const struct listed_file *file, struct module **module)
{
	for (size_t i = 0; file->is_loaded && i < known->count; i++) {
		*module = known->items[i];
		if ((*module)->object == file->object)
			return 0;
	}
	int error = VECTOR_RESERVE(known, 1);
	if (error == 0)
		error = create_module(layout, file, module);
	if (error == 0)
		known->items[known->count++] = *module;
	return error;
}

static int add_module(struct layout *layout, module_vector *known, const struct listed_file *file)
{
	struct module *module;
	int error = VECTOR_RESERVE(&layout->modules, 1);
	if (error == 0)
		error = get_module(layout, known, file, &module);
	if (error != 0)
		return error;

	layout->modules.items[layout->modules.count++] = module_hold(module);
	if (file->is_loader)
		layout->listed_loader = module;
	return file->is_loaded || module_is_program(module) ? layout_add_ranges(layout, module) : 0;
}

int listed_files_add(const struct snapshot *snapshot, module_vector *known, struct layout *layout)
{
	for (size_t i = 0; i < snapshot->listed_count; i++) {
		int error = add_module(layout, known, &snapshot->listed[i]);
		if (error < 0)
			return error;
	}
	const struct image *image = object_image(layout->modules.items[0]->object);
	layout->word_size = image_word_size(image);
	layout->entry_addr = image->header.e_entry;
	return layout_sort(layout);
}
