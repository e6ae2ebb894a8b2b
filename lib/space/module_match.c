/* SPDX-License-Identifier: BSD-2-Clause */
#include "space/module_match.h"

#include <inttypes.h>

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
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

int claims_init(struct claims *claims, struct locator *locator, const struct settings *settings,
		struct layout *layout, module_vector *known)
{
	VECTOR_SORT(known, compare_known);
	*claims = (struct claims){
		.locator = locator,
		.search = { .settings = settings, .root = &locator->root.root },
		.layout = layout,
		.owners = calloc(layout->mappings.count + 1, sizeof(struct module *)),
		.known = known,
		.sorted_count = known->count,
	};
	return claims->owners != NULL ? 0 : fail_memory();
}

void claims_deinit(struct claims *claims)
{
	free(claims->owners);
}

/* The modules of earlier surveys that were made from a file with this number. */
struct relatives {
	struct module **first;
	size_t count;
};

static struct relatives relatives_of(const struct claims *claims, const struct mapping *mapping)
{
	struct module **known = claims->known->items;
	module_vector sorted = { .items = known, .count = claims->sorted_count };
	size_t first =
		VECTOR_BOUNDARY(&sorted, module, compare_files(&(*module)->lowest, mapping) < 0);
	size_t end = first;
	while (end < claims->sorted_count && mapping_same_file(&known[end]->lowest, mapping))
		end++;
	return end > first ? (struct relatives){ known + first, end - first }
			   : (struct relatives){ 0 };
}

/*
 * A pinned file keeps its number, but can be rewritten. The number of one that we never pinned can
 * pass to another file, so there only a build ID proves anything. A kernel has one vDSO for each
 * ABI, and their headers differ.
 */
static bool still_holds(const struct claims *claims, const struct mapped_file *file,
			const struct object_file *object)
{
	const struct image *image = object_image(object);
	const struct image *debug = object_debug_image(object);
	bool is_vdso = file->mapping->inode == 0;
	if (image->from_memory ? image->build_id[0] == '\0' && !is_vdso
			       : pinned_file_changed(&image->pinned))
		return false;
	return (debug == NULL || !pinned_file_changed(&debug->pinned)) &&
	       locate_agrees(claims->locator, file, image);
}

static struct object_file *known_object(const struct claims *claims, const struct mapped_file *file)
{
	struct relatives relatives = relatives_of(claims, file->mapping);
	const struct object_file *refused = NULL;
	for (size_t i = 0; i < relatives.count; i++) {
		struct object_file *object = relatives.first[i]->object;
		if (object == NULL || object == refused)
			continue;
		if (still_holds(claims, file, object))
			return object_hold(object);
		refused = object;
	}
	return NULL;
}

static bool find_bias(const struct claims *claims, const struct mapping *mapping,
		      const struct claim *claim, const struct image *image, uint64_t *bias)
{
	switch (claim->kind) {
	case BY_MAPS:
		return load_bias_find(claims->layout, mapping, image, bias);
	case BY_BIAS:
		*bias = claim->value;
		break;
	case BY_ENTRY:
		*bias = claim->value - image->header.e_entry;
		break;
	case BY_VDSO:
		*bias = mapping->start - load_bias_extent(image, 0).start;
		break;
	}
	return load_bias_allows(claims->layout, mapping, image, *bias);
}

/*
 * Fills in the object and the bias. -EDOM means that the mappings are no loaded copy of the file.
 */
static int find_object(struct claims *claims, struct mapped_file *file, const struct claim *claim,
		       struct module_facts *facts)
{
	AUTO_IMAGE struct image *found = NULL;
	facts->object = known_object(claims, file);
	if (facts->object == NULL) {
		int error = claim->kind == BY_VDSO ? memory_image_of_vdso(&claims->locator->memory,
									  file->mapping, &found)
						   : locate_image(claims->locator, file, &found);
		if (error < 0)
			return error;
	}
	const struct image *image = found != NULL ? found : object_image(facts->object);
	if (!find_bias(claims, file->mapping, claim, image, &facts->bias))
		return fail(EDOM, "it is not mapped as its program headers say");
	return found != NULL
		       ? search_object(&claims->search, found, file->inner_path, &facts->object)
		       : 0;
}

static void set_extent(const struct claims *claims, const struct mapping *mapping,
		       struct addr_range extent, struct module_facts *facts)
{
	const struct mapping *lowest = layout_mapping_at(claims->layout, extent.start);
	facts->lowest = lowest != NULL
				? *lowest
				: (struct mapping){ .end = extent.start + (uint64_t)getpagesize() };
	facts->lowest.start = extent.start;
	facts->lowest.end = MIN(facts->lowest.end, extent.end);
	facts->lowest.device = mapping->device;
	facts->lowest.inode = mapping->inode;
	facts->end = extent.end;
}

/* Without the link map's word, a module keeps the namespace and the role that it had. */
static struct module *known_module(const struct claims *claims, const struct claim *claim,
				   const struct module_facts *facts)
{
	struct relatives relatives = relatives_of(claims, &facts->lowest);
	for (size_t i = 0; i < relatives.count; i++) {
		const struct proc_object *info = &relatives.first[i]->info;
		bool same_role = info->lmid == facts->lmid &&
				 !((info->flags ^ facts->flags) & PROC_OBJECT_PROGRAM);
		if (relatives.first[i]->object == facts->object &&
		    info->addr == facts->lowest.start && info->bias == facts->bias &&
		    info->size == facts->end - info->addr && (same_role || claim->kind == BY_MAPS))
			return relatives.first[i];
	}
	return NULL;
}

static void mark_owner(struct claims *claims, struct module *module, const struct mapping *mapping)
{
	const struct mapping *all = claims->layout->mappings.items;
	size_t at = (size_t)(mapping - all);
	claims->owners[at] = module;
	while (at > 0 && all[at - 1].start >= module->info.addr)
		at--;
	for (; at < claims->layout->mappings.count &&
	       all[at].start < module->info.addr + module->info.size;
	     at++) {
		if (claims->owners[at] == NULL && module_covers(module, all[at].start))
			claims->owners[at] = module;
	}
}

/*
 * Gives the module of an earlier survey that fits the facts, or else a new one. `known` holds it.
 */
static int module_for(struct claims *claims, const struct claim *claim,
		      const struct module_facts *facts, struct module **module)
{
	*module = known_module(claims, claim, facts);
	if (*module != NULL)
		return 0;

	int error = VECTOR_RESERVE(claims->known, 1);
	if (error == 0)
		error = module_create(facts, module);
	if (error == 0)
		claims->known->items[claims->known->count++] = *module;
	return error;
}

/* V8 maps a part of its own text again, near its generated code, and runs its builtins there. */
static int claim_as_remap(struct claims *claims, const struct mapping *mapping,
			  const struct claim *claim)
{
	VECTOR_FOR(loaded, &claims->layout->modules) {
		struct module_facts facts = { .path = (*loaded)->info.path,
					      .object = (*loaded)->object,
					      .lowest = *mapping,
					      .end = mapping->end,
					      .lmid = (*loaded)->info.lmid };
		if (facts.object == NULL || !mapping_same_file(mapping, &(*loaded)->lowest) ||
		    !load_bias_of_code(mapping, object_image(facts.object), &facts.bias))
			continue;

		struct module *module;
		int error = module_for(claims, claim, &facts, &module);
		if (error == 0)
			error = VECTOR_PUSH(&claims->layout->remaps, module);
		if (error == 0)
			module_hold(module);
		return error;
	}
	return 0;
}

/* A file that we cannot read may still be an object, and is then listed with the reason. */
static bool counts_as_unreadable(const struct claim *claim, int error)
{
	if (claim->kind == BY_MAPS)
		return error != -EDOM && error != -ENOEXEC;
	return error != -EDOM || claim->kind == BY_ENTRY;
}

/* Linkers give every dynamic program a DT_DEBUG, and no library. */
static bool is_loader(const struct image *image)
{
	VECTOR_FOR(entry, &image->dynamic) {
		if (entry->d_tag == DT_DEBUG)
			return false;
	}
	return image->dynamic.count > 0 && image_segment_of_type(image, PT_INTERP) == NULL;
}

static int claim_anew(struct claims *claims, const struct mapping *mapping,
		      const struct claim *claim, struct module **module)
{
	struct mapped_file file;
	locate_describe(claims->locator, mapping, load_bias_header(claims->layout, mapping), &file);
	struct module_facts facts = { .path = file.path,
				      .lmid = claim->lmid,
				      .flags = claim->flags |
					       (file.deleted ? PROC_OBJECT_DELETED : 0) };
	int error = find_object(claims, &file, claim, &facts);
	AUTO_OBJECT struct object_file *object = facts.object;
	if (error_is_shortage(error))
		return error;

	if (error == 0) {
		if (file.shortfall[0] != '\0' && object_debug_image(object) == NULL)
			facts.problem = file.shortfall;
		if (claim->kind != BY_BIAS && is_loader(object_image(object)))
			facts.flags &= ~(unsigned)PROC_OBJECT_PROGRAM;
		set_extent(claims, mapping, load_bias_extent(object_image(object), facts.bias),
			   &facts);
	} else {
		log_line("%s: no object at %#" PRIx64 ": %s", file.path, mapping->start,
			 error_message());
		/* glibc maps a library's segments before it says that it is adding one. */
		claims->layout->unsettled |= error == -EDOM;
		if (!counts_as_unreadable(claim, error))
			return error == -EDOM && claim->kind == BY_MAPS
				       ? claim_as_remap(claims, mapping, claim)
				       : 0;
		facts.object = NULL;
		facts.problem = error_message();
		set_extent(claims, mapping, load_bias_run(claims->layout, mapping), &facts);
		facts.bias = claim->kind == BY_BIAS ? claim->value : 0;
	}
	error = module_for(claims, claim, &facts, module);
	if (error == 0)
		error = VECTOR_PUSH(&claims->layout->modules, *module);
	if (error == 0)
		mark_owner(claims, module_hold(*module), mapping);
	return error;
}

/*
 * The loader's list is read after the maps. By then another library may lie in this one's place, or
 * its name in this one's freed string, so the name has to lead to the file.
 */
static bool proves_name(const struct claims *claims, const struct module *module, const char *name)
{
	if (strcmp(name, module->info.path) == 0)
		return true;
	return module->object != NULL && !(module->info.flags & PROC_OBJECT_DELETED) &&
	       locate_name_leads_to(claims->locator, name, object_image(module->object));
}

int claim_mapping(struct claims *claims, const struct mapping *mapping, const struct claim *claim,
		  struct module **module)
{
	*module = claims->owners[mapping - claims->layout->mappings.items];
	int error = *module == NULL ? claim_anew(claims, mapping, claim, module) : 0;
	if (error < 0 || *module == NULL || claim->name_addr == 0 || (*module)->loaded_as != NULL)
		return error;

	char name[PATH_MAX];
	memory_read_string(&claims->locator->memory, claim->name_addr, name, sizeof(name));
	if (claim->unloadable && !proves_name(claims, *module, name))
		return 0;
	return module_learn_name(*module, name);
}
