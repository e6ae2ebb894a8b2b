/* SPDX-License-Identifier: BSD-2-Clause */
#include "space/listed_files.h"

#include "base/error.h"

static void set_extent(const struct image *image, struct module_spec *spec)
{
	VECTOR_FOR(segment, &image->segments) {
		struct mapping mapping;
		if (!mapping_of_segment(image, segment, spec->path, &mapping))
			continue;
		if (spec->end == 0 || mapping.start < spec->lowest.start)
			spec->lowest = mapping;
		spec->end = MAX(spec->end, mapping.end);
	}
}

static int add_module(struct layout *layout, const struct listed_file *file)
{
	struct module_spec spec = {
		.path = file->path,
		.loaded_as = file->loaded_as,
		.problem = file->problem,
		.object = file->object,
		.lowest.path = file->path,
		.page_size = mappings_page_size(&layout->mappings),
		.flags = layout->modules.count == 0 ? PROC_OBJECT_PROGRAM : 0,
	};
	if (file->object != NULL)
		set_extent(object_image(file->object), &spec);
	else
		spec.flags |= PROC_OBJECT_MISSING;

	struct module *module;
	int error = VECTOR_RESERVE(&layout->modules, 1);
	if (error == 0)
		error = module_create(&spec, &module);
	if (error != 0)
		return error;

	layout->modules.items[layout->modules.count++] = module;
	if (file->is_loader)
		layout->listed_loader = module;
	return 0;
}

int listed_files_add(const struct snapshot *snapshot, struct layout *layout)
{
	for (size_t i = 0; i < snapshot->listed_count; i++) {
		int error = add_module(layout, &snapshot->listed[i]);
		if (error < 0)
			return error;
	}
	struct module *program = layout->modules.items[0];
	const struct image *image = object_image(program->object);
	layout->word_size = image_word_size(image);
	layout->entry_addr = image->header.e_entry;
	return program->info.size != 0 ? layout_add_ranges(layout, program) : 0;
}
