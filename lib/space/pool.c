/* SPDX-License-Identifier: BSD-2-Clause */
#include "space/pool.h"

#include "base/error.h"
#include "base/text.h"
#include "files/debug_file.h"
#include "space/load_bias.h"

struct pooled_object {
	struct registered link;
	struct object_file *object;
	size_t module_count;
	uint64_t last_scan; /* in which it had a module */
};

struct pooled_module {
	struct registered link;
	struct module *module;
	struct pooled_object *of; /* NULL if its file is unreadable */
	uint64_t last_scan;	  /* in which it was added to the layout */
};

struct scan {
	struct pool *pool;
	struct target *target;
	struct snapshot *snapshot;
	struct layout *layout;
	struct module **owners; /* parallel to the layout's mappings; NULL if unowned */
};

static void scan_deinit(struct scan *scan)
{
	free(scan->owners);
	snapshot_destroy(scan->snapshot);
	layout_release(scan->layout);
}

static int find_debug_file(const struct scan *scan, struct image *image, const char *path,
			   struct object_file **object)
{
	CLEANUP(owned_root_deinit) struct owned_root root;
	int error = target_open_root(scan->target, &root);
	struct debug_search search = { .settings = scan->pool->settings, .root = &root.root };
	return error_is_shortage(error) ? error : debug_search_object(&search, image, path, object);
}

static int object_for(const struct scan *scan, struct image *image, const char *path,
		      struct pooled_object **result)
{
	struct registry *objects = &scan->pool->objects;
	struct registry_key key = { { (uintptr_t)image } };
	*result = registry_find(objects, &key);
	if (*result != NULL)
		return 0;

	AUTO_FREE struct pooled_object *pooled = calloc(1, sizeof(*pooled));
	int error = pooled != NULL ? registry_reserve(objects) : fail_memory();
	if (error == 0)
		error = find_debug_file(scan, image, path, &pooled->object);
	if (error != 0)
		return error;
	pooled->link.key = key;
	registry_add(objects, &pooled->link);
	*result = TAKE(pooled);
	return 0;
}

static struct registry_key key_of(const struct module_spec *spec)
{
	const uint64_t place[] = { spec->lowest.start, spec->end, spec->flags };
	return (struct registry_key){ { (uintptr_t)spec->object, spec->lowest.inode, spec->bias,
					text_hash(place, sizeof(place)) } };
}

static int module_for(struct pool *pool, const struct module_spec *spec, struct pooled_object *of,
		      struct pooled_module **result)
{
	struct registry_key key = key_of(spec);
	*result = registry_find(&pool->modules, &key);
	if (*result != NULL)
		return 0;

	AUTO_FREE struct pooled_module *pooled = calloc(1, sizeof(*pooled));
	int error = pooled != NULL ? registry_reserve(&pool->modules) : fail_memory();
	if (error == 0)
		error = module_create(spec, &pooled->module);
	if (error != 0)
		return error;
	pooled->link.key = key;
	pooled->of = of;
	if (of != NULL)
		of->module_count++;
	registry_add(&pool->modules, &pooled->link);
	*result = TAKE(pooled);
	return 0;
}

static bool is_in_layout(const struct scan *scan, const struct module_spec *spec)
{
	struct registry_key key = key_of(spec);
	const struct pooled_module *pooled = registry_find(&scan->pool->modules, &key);
	return pooled != NULL && pooled->last_scan == scan->pool->scan_count;
}

/* Makes the module of `spec` the owner of a mapping, and a part of the layout. */
static int place(struct scan *scan, const struct mapping *mapping, const struct module_spec *spec,
		 struct pooled_object *of, bool is_remap)
{
	struct layout *layout = scan->layout;
	struct pooled_module *pooled;
	int error = module_for(scan->pool, spec, of, &pooled);
	if (error != 0)
		return error;

	scan->owners[mapping - layout->mappings.items] = pooled->module;
	if (pooled->last_scan == scan->pool->scan_count)
		return 0;
	error = is_remap ? VECTOR_PUSH(&layout->remaps, pooled->module)
			 : VECTOR_PUSH(&layout->modules, pooled->module);
	if (error < 0)
		return error;
	module_hold(pooled->module);
	pooled->last_scan = scan->pool->scan_count;
	if (of != NULL)
		of->last_scan = scan->pool->scan_count;
	return 0;
}

static struct module_spec spec_of(const struct scan *scan, const struct mapped_file *file)
{
	return (struct module_spec){
		.path = file->path,
		.problem = file->file_problem[0] != '\0' ? file->file_problem : NULL,
		.build_id = file->build_id,
		.lowest = *file->mapping,
		.end = file->mapping->end,
		.page_size = mappings_page_size(&scan->layout->mappings),
		.flags = file->flags | (file->deleted ? PROC_OBJECT_DELETED : 0),
	};
}

/* A loader maps privately. A JIT compiler may share a file in memory, which is no object. */
static int place_unreadable(struct scan *scan, const struct mapped_file *file)
{
	if ((file->mapping->flags & MA_COW) == 0)
		return 0;
	struct module_spec spec = spec_of(scan, file);
	spec.problem = error_message();
	spec.flags |= PROC_OBJECT_NO_FILE;
	return place(scan, file->mapping, &spec, NULL, false);
}

/* V8 maps a part of its own text again, which is no second copy of the object. */
static int place_object(struct scan *scan, const struct mapped_file *file, struct image *image,
			uint64_t bias, bool starts_segment)
{
	struct pooled_object *pooled;
	int error = object_for(scan, image, file->inner_path, &pooled);
	if (error != 0)
		return error_is_shortage(error) ? error : place_unreadable(scan, file);

	struct module_spec part = spec_of(scan, file);
	part.object = pooled->object;
	part.bias = bias;

	struct module_spec whole = part;
	struct addr_range extent = load_bias_extent(scan->layout, image, bias);
	whole.lowest.start = extent.start;
	whole.lowest.file_offset = 0;
	whole.end = extent.end;
	whole.flags |= image_is_program(image) ? PROC_OBJECT_PROGRAM : 0;
	bool is_remap = !starts_segment && pooled->last_scan == scan->pool->scan_count &&
			!is_in_layout(scan, &whole);
	return place(scan, file->mapping, is_remap ? &part : &whole, pooled, is_remap);
}

/* With `only_starts`, it leaves out a mapping that begins in the middle of its segment. */
static int match_code(struct scan *scan, const struct mapping *mapping, bool only_starts)
{
	struct mapped_file file;
	snapshot_name_file(scan->snapshot, mapping, &file);
	AUTO_IMAGE struct image *image = NULL;
	int error = scan->snapshot->ops->find_image(scan->snapshot, &file, &image);
	if (error != 0)
		return error_is_shortage(error) ? error
		       : error == -ENOEXEC	? 0
						: place_unreadable(scan, &file);

	uint64_t bias;
	bool starts_segment;
	if (!load_bias_of_offset(scan->layout, mapping, image, &bias, &starts_segment) ||
	    (only_starts && !starts_segment))
		return 0;
	return place_object(scan, &file, image, bias, starts_segment);
}

static int match_all_code(struct scan *scan, bool only_starts)
{
	const struct mappings *mappings = &scan->layout->mappings;
	for (size_t i = 0; i < mappings->count; i++) {
		const struct mapping *mapping = &mappings->items[i];
		if (scan->owners[i] != NULL || (mapping->flags & MA_EXEC) == 0 ||
		    (mapping->inode == 0 && !mapping_is_vdso(mapping)))
			continue;
		int error = match_code(scan, mapping, only_starts);
		if (error < 0)
			return error;
	}
	return 0;
}

/* Whether a mapping is a module's data: a segment of its file, or the .bss just after one. */
static bool is_data_of(const struct scan *scan, size_t index, const struct module *module)
{
	const struct mapping *mapping = &scan->layout->mappings.items[index];
	if (!module_covers(module, mapping->start))
		return false;
	if (mapping->inode != 0)
		return mapping_same_file(mapping, &module->lowest) &&
		       load_bias_allows(scan->layout, mapping, object_image(module->object),
					module->info.bias);
	return (mapping->flags & MA_EXEC) == 0 && index > 0 && scan->owners[index - 1] == module &&
	       mapping[-1].end == mapping->start;
}

/* A target knows of data only if the client has asked the kernel for those events too. */
static void match_data(struct scan *scan, struct module *module)
{
	const struct mappings *mappings = &scan->layout->mappings;
	const struct proc_object *info = &module->info;
	for (size_t i = VECTOR_BOUNDARY(mappings, mapping, mapping->start < info->addr);
	     i < mappings->count && mappings->items[i].start - info->addr < info->size; i++) {
		if (scan->owners[i] == NULL && is_data_of(scan, i, module))
			scan->owners[i] = module;
	}
}

static int add_ranges(struct scan *scan)
{
	struct layout *layout = scan->layout;
	VECTOR_FOR(module, &layout->modules) {
		if ((*module)->object != NULL)
			match_data(scan, *module);
	}
	layout->has_only_objects = true;
	for (size_t i = 0; i < layout->mappings.count; i++) {
		const struct mapping *mapping = &layout->mappings.items[i];
		struct module *owner = scan->owners[i];
		layout->has_only_objects &=
			owner != NULL || (mapping->flags & MA_EXEC) == 0 || mapping->path[0] == '[';
		if (owner == NULL)
			continue;
		uint64_t end = MIN(mapping->end, owner->info.addr + owner->info.size);
		if (mapping->start < end &&
		    VECTOR_PUSH(&layout->ranges,
				(struct module_range){ mapping->start, end, owner }) < 0)
			return -ENOMEM;
	}
	return 0;
}

/* Puts the program first, and takes the processor from the first file that could be read. */
static void find_program(struct layout *layout)
{
	const struct module *program = layout_program(layout);
	VECTOR_FOR(module, &layout->modules) {
		if (*module == program) {
			struct module *first = layout->modules.items[0];
			layout->modules.items[0] = *module;
			*module = first;
			break;
		}
	}
	layout->arch = arch_guess_for_process(0);
	layout->word_size = layout->arch->word_size;
	VECTOR_FOR(module, &layout->modules) {
		if ((*module)->object != NULL) {
			layout->arch = image_arch(object_image((*module)->object));
			layout->word_size = image_word_size(object_image((*module)->object));
			break;
		}
	}
}

static int build_layout(struct pool *pool, struct target *target, struct layout **layout)
{
	CLEANUP(scan_deinit) struct scan scan = { .pool = pool, .target = target };
	int error = layout_create(&scan.layout);
	if (error == 0)
		error = target_open_snapshot(target, &scan.layout->mappings, &scan.snapshot);
	if (error != 0)
		return error;

	pool->scan_count++;
	scan.owners = calloc(scan.layout->mappings.count + 1, sizeof(struct module *));
	error = scan.owners != NULL ? match_all_code(&scan, true) : fail_memory();
	if (error == 0)
		error = match_all_code(&scan, false);
	if (error == 0)
		error = add_ranges(&scan);
	if (error != 0)
		return error;

	find_program(scan.layout);
	error = layout_sort(scan.layout);
	if (error == 0)
		*layout = TAKE(scan.layout);
	return error;
}

int pool_layout(struct pool *pool, struct target *target, struct layout **layout)
{
	uint64_t serial = target->mappings_serial;
	__auto_type recent = &pool->recent[serial % RECENT_LAYOUTS];
	if (recent->layout == NULL || recent->mappings_serial != serial) {
		struct layout *built;
		int error = build_layout(pool, target, &built);
		if (error != 0)
			return error;
		layout_release(recent->layout);
		recent->layout = built;
		recent->mappings_serial = serial;
	}
	*layout = layout_hold(recent->layout);
	return 0;
}

static bool keep_module_if_used(void *item, void *arg)
{
	(void)arg;
	struct pooled_module *pooled = item;
	if (pooled->module->refs > 1)
		return true;
	if (pooled->of != NULL)
		pooled->of->module_count--;
	module_release(pooled->module);
	free(pooled);
	return false;
}

static bool keep_object_if_used(void *item, void *arg)
{
	(void)arg;
	struct pooled_object *pooled = item;
	if (pooled->module_count > 0)
		return true;
	object_release(pooled->object);
	free(pooled);
	return false;
}

void pool_sweep(struct pool *pool)
{
	for (size_t i = 0; i < RECENT_LAYOUTS; i++)
		layout_release(TAKE(pool->recent[i].layout));
	registry_sweep(&pool->modules, keep_module_if_used, NULL);
	registry_sweep(&pool->objects, keep_object_if_used, NULL);
}

void pool_deinit(struct pool *pool)
{
	pool_sweep(pool);
	registry_deinit(&pool->modules);
	registry_deinit(&pool->objects);
}
