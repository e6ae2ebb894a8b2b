/* SPDX-License-Identifier: BSD-2-Clause */
#include "space/module_match.h"

#include <inttypes.h>

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "object/debug_info.h"
#include "space/load_bias.h"
#include "target/memory_image.h"

static int compare_files(const struct mapping *a, const struct mapping *b)
{
	return a->inode != b->inode ? COMPARE(a->inode, b->inode) : COMPARE(a->device, b->device);
}

static int compare_known(const void *left, const void *right)
{
	const struct module *const *a = left;
	const struct module *const *b = right;
	return compare_files(&(*a)->lowest, &(*b)->lowest);
}

int module_matcher_init(struct module_matcher *matcher, struct snapshot *snapshot,
			const struct settings *settings, struct layout *layout,
			module_vector *known)
{
	VECTOR_SORT(known, compare_known);
	*matcher = (struct module_matcher){
		.snapshot = snapshot,
		.search = { .settings = settings,
			    .root = snapshot->root,
			    .deadline = snapshot->download_deadline },
		.layout = layout,
		.owners = calloc(layout->mappings.count + 1, sizeof(struct module *)),
		.known = known,
		.sorted_count = known->count,
	};
	buffered_memory_init(&matcher->names, &snapshot->memory);
	return matcher->owners != NULL ? 0 : fail_memory();
}

void module_matcher_deinit(struct module_matcher *matcher)
{
	free(matcher->owners);
}

/* The modules of earlier scans whose files have one device and inode number. */
struct same_inode {
	struct module **first;
	size_t count;
};

static struct same_inode modules_with_inode(const struct module_matcher *matcher,
					    const struct mapping *mapping)
{
	struct module **known = matcher->known->items;
	module_vector sorted = { .items = known, .count = matcher->sorted_count };
	size_t first =
		VECTOR_BOUNDARY(&sorted, module, compare_files(&(*module)->lowest, mapping) < 0);
	size_t end = first;
	while (end < matcher->sorted_count && mapping_same_file(&known[end]->lowest, mapping))
		end++;
	return end > first ? (struct same_inode){ known + first, end - first }
			   : (struct same_inode){ 0 };
}

/*
 * Whether an object of an earlier scan is still that of the mapped file. A file that we have pinned
 * keeps its inode number, but may have been rewritten. If the image came from memory, the number
 * may have passed to another file, and only a build ID proves that it has not. The vDSO needs none:
 * a kernel has one for each ABI, and their headers differ.
 */
static bool is_still_valid(const struct module_matcher *matcher, const struct mapped_file *file,
			   const struct object_file *object)
{
	const struct image *image = object_image(object);
	bool is_vdso = file->mapping->inode == 0;
	if (image->from_memory && image->build_id[0] == '\0' && !is_vdso)
		return false;
	return !object_has_changed(object) && snapshot_agrees_with(matcher->snapshot, file, image);
}

static struct object_file *known_object(const struct module_matcher *matcher,
					const struct mapped_file *file)
{
	struct same_inode earlier = modules_with_inode(matcher, file->mapping);
	const struct object_file *refused = NULL;
	for (size_t i = 0; i < earlier.count; i++) {
		struct object_file *object = earlier.first[i]->object;
		if (object == NULL || object == refused)
			continue;
		if (is_still_valid(matcher, file, object))
			return object_hold(object);
		refused = object;
	}
	return NULL;
}

static bool find_bias(const struct module_matcher *matcher, const struct mapping *mapping,
		      const struct module_hint *hint, const struct image *image, uint64_t *bias)
{
	switch (hint->kind) {
	case BY_MAPS:
		return load_bias_find(matcher->layout, mapping, image, bias);
	case BY_BIAS:
		*bias = hint->value;
		break;
	case BY_ENTRY:
		*bias = hint->value - image->header.e_entry;
		break;
	case BY_VDSO:
		*bias = mapping->start - load_bias_extent(matcher->layout, image, 0).start;
		break;
	}
	return load_bias_allows(matcher->layout, mapping, image, *bias);
}

/*
 * Fills in the object and the bias. -EDOM means that the mappings are no loaded copy of the file.
 */
static int find_object(struct module_matcher *matcher, struct mapped_file *file,
		       const struct module_hint *hint, struct module_spec *spec)
{
	AUTO_IMAGE struct image *found = NULL;
	spec->object = known_object(matcher, file);
	if (spec->object == NULL) {
		int error = hint->kind == BY_VDSO ? memory_image_of_vdso(&matcher->snapshot->memory,
									 file->mapping, &found)
						  : matcher->snapshot->ops->find_image(
							    matcher->snapshot, file, &found);
		if (error < 0)
			return error;
	}
	const struct image *image = found != NULL ? found : object_image(spec->object);
	if (!find_bias(matcher, file->mapping, hint, image, &spec->bias))
		return fail(EDOM, "it is not mapped as its program headers say");
	return found != NULL ? debug_search_object(&matcher->search, found, file->inner_path,
						   &spec->object)
			     : 0;
}

static void set_extent(const struct module_matcher *matcher, const struct mapping *mapping,
		       struct addr_range extent, struct module_spec *spec)
{
	const struct mapping *lowest = layout_mapping_at(matcher->layout, extent.start);
	spec->lowest = lowest != NULL ? *lowest
				      : (struct mapping){ .end = extent.start + spec->page_size };
	spec->lowest.start = extent.start;
	spec->lowest.end = MIN(spec->lowest.end, extent.end);
	spec->lowest.device = mapping->device;
	spec->lowest.inode = mapping->inode;
	spec->end = extent.end;
}

/*
 * Finds an earlier module that fits `spec`. If the hint is BY_MAPS, nothing has told us its
 * namespace or whether it is the program, so it keeps what it had.
 */
static struct module *known_module(const struct module_matcher *matcher,
				   const struct module_hint *hint, const struct module_spec *spec)
{
	struct same_inode earlier = modules_with_inode(matcher, &spec->lowest);
	for (size_t i = 0; i < earlier.count; i++) {
		const struct proc_object *info = &earlier.first[i]->info;
		bool same_role = info->lmid == spec->lmid &&
				 !((info->flags ^ spec->flags) & PROC_OBJECT_PROGRAM);
		if (earlier.first[i]->object == spec->object && info->addr == spec->lowest.start &&
		    info->bias == spec->bias && info->size == spec->end - info->addr &&
		    (same_role || hint->kind == BY_MAPS))
			return earlier.first[i];
	}
	return NULL;
}

static void mark_owner(struct module_matcher *matcher, struct module *module,
		       const struct mapping *mapping)
{
	const struct mapping *all = matcher->layout->mappings.items;
	size_t at = (size_t)(mapping - all);
	matcher->owners[at] = module;
	while (at > 0 && all[at - 1].start >= module->info.addr)
		at--;
	for (; at < matcher->layout->mappings.count &&
	       all[at].start < module->info.addr + module->info.size;
	     at++) {
		if (matcher->owners[at] == NULL && module_covers(module, all[at].start))
			matcher->owners[at] = module;
	}
}

/* Gives the module of an earlier scan that fits `spec`, or else a new one. `known` holds it. */
static int module_for(struct module_matcher *matcher, const struct module_hint *hint,
		      const struct module_spec *spec, struct module **module)
{
	*module = known_module(matcher, hint, spec);
	if (*module != NULL)
		return 0;

	int error = VECTOR_RESERVE(matcher->known, 1);
	if (error == 0)
		error = module_create(spec, module);
	if (error == 0)
		matcher->known->items[matcher->known->count++] = *module;
	return error;
}

/* V8 maps a part of its own text again, near its generated code, and runs its builtins there. */
static int match_as_remap(struct module_matcher *matcher, const struct mapping *mapping,
			  const struct module_hint *hint)
{
	VECTOR_FOR(loaded, &matcher->layout->modules) {
		struct module_spec spec = { .path = (*loaded)->info.path,
					    .object = (*loaded)->object,
					    .lowest = *mapping,
					    .end = mapping->end,
					    .page_size =
						    mappings_page_size(&matcher->layout->mappings),
					    .lmid = (*loaded)->info.lmid };
		if (spec.object == NULL || !mapping_same_file(mapping, &(*loaded)->lowest) ||
		    !load_bias_of_code(matcher->layout, mapping, object_image(spec.object),
				       &spec.bias))
			continue;

		struct module *module;
		int error = module_for(matcher, hint, &spec, &module);
		if (error == 0)
			error = VECTOR_PUSH(&matcher->layout->remaps, module);
		if (error == 0)
			module_hold(module);
		return error;
	}
	return 0;
}

/* A file that we cannot read may still be an object, and is then listed with the reason. */
static bool counts_as_unreadable(const struct module_hint *hint, int error)
{
	if (hint->kind == BY_MAPS)
		return error != -EDOM && error != -ENOEXEC;
	return error != -EDOM || hint->kind == BY_ENTRY;
}

static int match_unowned(struct module_matcher *matcher, const struct mapping *mapping,
			 const struct module_hint *hint, struct module **module)
{
	struct mapped_file file;
	snapshot_describe_file(matcher->snapshot, mapping, &file);
	struct module_spec spec = { .path = file.path,
				    .page_size = mappings_page_size(&matcher->layout->mappings),
				    .lmid = hint->lmid };
	int error = find_object(matcher, &file, hint, &spec);
	AUTO_OBJECT struct object_file *object = spec.object;
	if (error_is_shortage(error))
		return error;

	spec.flags = hint->flags | file.flags | (file.deleted ? PROC_OBJECT_DELETED : 0);
	if (error == 0) {
		if (file.file_problem[0] != '\0' &&
		    (file.flags != 0 || object_debug_image(object) == NULL))
			spec.problem = file.file_problem;
		if (hint->kind != BY_BIAS && image_is_loader(object_image(object)))
			spec.flags &= ~(unsigned)PROC_OBJECT_PROGRAM;
		set_extent(matcher, mapping,
			   load_bias_extent(matcher->layout, object_image(object), spec.bias),
			   &spec);
	} else {
		log_line("%s: no object at %#" PRIx64 ": %s", file.path, mapping->start,
			 error_message());
		/* glibc maps a library's segments before it says that it is adding one. */
		matcher->layout->loader_busy |= error == -EDOM;
		if (!counts_as_unreadable(hint, error))
			return error == -EDOM && hint->kind == BY_MAPS
				       ? match_as_remap(matcher, mapping, hint)
				       : 0;
		spec.object = NULL;
		spec.problem = error_message();
		set_extent(matcher, mapping, load_bias_run(matcher->layout, mapping), &spec);
		spec.bias = hint->kind == BY_BIAS ? hint->value : 0;
	}
	error = module_for(matcher, hint, &spec, module);
	if (error == 0)
		error = VECTOR_PUSH(&matcher->layout->modules, *module);
	if (error == 0)
		mark_owner(matcher, module_hold(*module), mapping);
	return error;
}

/*
 * Checks a name from the link map. That list is read after the mappings, and by then another
 * library may have taken this one's place, or the memory of its name. So the name must lead to the
 * file.
 */
static bool name_leads_to_module(const struct module_matcher *matcher, const struct module *module,
				 const char *name)
{
	if (strcmp(name, module->info.path) == 0)
		return true;
	return module->object != NULL && !(module->info.flags & PROC_OBJECT_DELETED) &&
	       matcher->snapshot->ops->name_leads_to(matcher->snapshot, name,
						     object_image(module->object));
}

int module_match(struct module_matcher *matcher, const struct mapping *mapping,
		 const struct module_hint *hint, struct module **module)
{
	*module = matcher->owners[mapping - matcher->layout->mappings.items];
	int error = *module == NULL ? match_unowned(matcher, mapping, hint, module) : 0;
	if (error < 0 || *module == NULL || hint->name_addr == 0 || (*module)->loaded_as != NULL)
		return error;

	char name[PATH_MAX];
	memory_read_string(&matcher->names.memory, hint->name_addr, name, sizeof(name));
	if (hint->unloadable && !name_leads_to_module(matcher, *module, name))
		return 0;
	return module_learn_name(*module, name);
}
