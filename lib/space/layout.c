/* SPDX-License-Identifier: BSD-2-Clause */
#include "space/layout.h"

#include "base/error.h"
#include "base/text.h"

int layout_create(struct layout **layout)
{
	static _Atomic uint64_t last_serial;

	*layout = calloc(1, sizeof(**layout));
	if (*layout == NULL)
		return fail_memory();
	(*layout)->refs = 1;
	(*layout)->serial = ++last_serial;
	return 0;
}

struct layout *layout_hold(struct layout *layout)
{
	layout->refs++;
	return layout;
}

void layout_release(struct layout *layout)
{
	if (layout == NULL || --layout->refs > 0)
		return;
	VECTOR_FOR(module, &layout->modules)
		module_release(*module);
	VECTOR_FOR(module, &layout->remaps)
		module_release(*module);
	free(layout->remaps.items);
	mappings_deinit(&layout->mappings);
	free(layout->modules.items);
	free(layout->ranges.items);
	free(layout->by_name.items);
	free(layout->checks);
	free(layout);
}

static int compare_places(const void *left, const void *right)
{
	const struct module_range *a = left;
	const struct module_range *b = right;
	return COMPARE(a->start, b->start);
}

static int compare_names(const void *left, const void *right)
{
	const struct named_module *a = left;
	const struct named_module *b = right;
	int order = strcmp(a->name, b->name);
	return order != 0 ? order : COMPARE(a->position, b->position);
}

int layout_add_ranges(struct layout *layout, struct module *module)
{
	VECTOR_FOR(span, &module->spans) {
		if (VECTOR_PUSH(&layout->ranges,
				(struct module_range){ span->start, span->end, module }) < 0)
			return -ENOMEM;
	}
	return 0;
}

int layout_index(struct layout *layout)
{
	VECTOR_FOR(module, &layout->modules) {
		if (layout_add_ranges(layout, *module) < 0)
			return -ENOMEM;
	}
	VECTOR_FOR(module, &layout->remaps) {
		if (layout_add_ranges(layout, *module) < 0)
			return -ENOMEM;
	}
	return layout_sort(layout);
}

int layout_sort(struct layout *layout)
{
	for (size_t i = 0; i < layout->modules.count; i++) {
		struct named_module named = { layout->modules.items[i]->info.name, i };
		if (VECTOR_PUSH(&layout->by_name, named) < 0)
			return -ENOMEM;
	}
	VECTOR_SORT(&layout->ranges, compare_places);
	VECTOR_SORT(&layout->by_name, compare_names);

	for (size_t i = 1; i < layout->ranges.count; i++)
		layout->overlapping |=
			layout->ranges.items[i].start < layout->ranges.items[i - 1].end;
	return 0;
}

const struct mapping *layout_mapping_at(const struct layout *layout, uint64_t addr)
{
	return mappings_at(&layout->mappings, addr);
}

static bool lies_in_gap(const struct mapping *mapping, const struct module *module)
{
	return module != NULL && mapping->start - module->info.addr < module->info.size &&
	       mapping_same_file(mapping, &module->lowest);
}

struct module *layout_owner(const struct layout *layout, const struct mapping *mapping)
{
	struct module *module = layout_module_at(layout, mapping->start);
	if (module != NULL || mapping->inode == 0)
		return module;

	const struct module_range *below = layout_range_below(layout, mapping->start);
	return below != NULL && lies_in_gap(mapping, below->module) ? below->module : NULL;
}

struct module *layout_module_named_exactly(const struct layout *layout, const char *name)
{
	const char *base = text_base_name(name);
	const struct named_module *named = layout->by_name.items;
	size_t at = VECTOR_BOUNDARY(&layout->by_name, item, strcmp(item->name, base) < 0);
	for (; at < layout->by_name.count && strcmp(named[at].name, base) == 0; at++) {
		struct module *module = layout->modules.items[named[at].position];
		if (base == name || strcmp(module->info.path, name) == 0)
			return module;
	}
	return NULL;
}

/* One copy of the loader serves every namespace that has anything in it. */
bool layout_namespace_has(const struct layout *layout, uint64_t lmid, const struct module *module)
{
	if (lmid == ANY_NAMESPACE || lmid == module->info.lmid)
		return true;
	if (module != layout_loader(layout))
		return false;
	VECTOR_FOR(other, &layout->modules) {
		if ((*other)->info.lmid == lmid)
			return true;
	}
	return false;
}

/* Scripts that were written for FreeBSD call the loader by the name that it has there. */
static struct module *loader_if_named(const struct layout *layout, const char *name)
{
	bool is_freebsd_name = strcmp(name, "ld-elf") == 0 || strcmp(name, "ld-elf.so") == 0 ||
			       strcmp(name, "ld-elf.so.1") == 0;
	return is_freebsd_name ? layout_loader(layout) : NULL;
}

struct module *layout_module_named(const struct layout *layout, const char *name)
{
	struct module *best = layout_module_named_exactly(layout, name);
	if (best != NULL)
		return best;

	uint64_t lmid = module_name_take_lmid(&name);
	const struct module *loader = loader_if_named(layout, name);
	enum name_rank best_rank = RANK_NONE;
	VECTOR_FOR(module, &layout->modules) {
		enum name_rank rank = module_name_rank(*module, name);
		if (loader != NULL && *module == loader)
			rank = MIN(rank, RANK_ALIAS);
		if (rank < best_rank && layout_namespace_has(layout, lmid, *module)) {
			best = *module;
			best_rank = rank;
		}
	}
	return best;
}

struct module *layout_program(const struct layout *layout)
{
	VECTOR_FOR(module, &layout->modules) {
		if ((*module)->info.flags & PROC_OBJECT_PROGRAM)
			return *module;
	}
	return NULL;
}

struct module *layout_loader(const struct layout *layout)
{
	if (layout->listed_loader != NULL)
		return layout->listed_loader;
	struct module *module = layout_module_at(layout, layout->loader_addr);
	return module != NULL && !(module->info.flags & PROC_OBJECT_PROGRAM) ? module : NULL;
}
