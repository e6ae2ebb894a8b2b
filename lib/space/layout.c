/* SPDX-License-Identifier: BSD-2-Clause */
#include "space/layout.h"

#include "base/error.h"
#include "base/text.h"

int layout_create(struct layout **layout)
{
	*layout = calloc(1, sizeof(**layout));
	return *layout != NULL ? 0 : fail_memory();
}

void layout_destroy(struct layout *layout)
{
	if (layout == NULL)
		return;
	VECTOR_FOR(module, &layout->modules)
		module_release(*module);
	VECTOR_FOR(module, &layout->remaps)
		module_release(*module);
	free(layout->remaps.items);
	free(layout->mappings.items);
	free(layout->modules.items);
	free(layout->placed.items);
	free(layout->by_name.items);
	arena_deinit(&layout->paths);
	free(layout);
}

static int compare_places(const void *left, const void *right)
{
	const struct module *const *a = left;
	const struct module *const *b = right;
	return COMPARE((*a)->info.addr, (*b)->info.addr);
}

static int compare_names(const void *left, const void *right)
{
	const struct named_module *a = left;
	const struct named_module *b = right;
	int order = strcmp(a->name, b->name);
	return order != 0 ? order : COMPARE(a->position, b->position);
}

int layout_index(struct layout *layout)
{
	size_t count = layout->modules.count;
	if (VECTOR_RESERVE(&layout->placed, count + layout->remaps.count) < 0 ||
	    VECTOR_RESERVE(&layout->by_name, count) < 0)
		return -ENOMEM;

	for (size_t i = 0; i < count; i++) {
		layout->placed.items[i] = layout->modules.items[i];
		layout->by_name.items[i] =
			(struct named_module){ layout->modules.items[i]->info.name, i };
	}
	layout->placed.count = layout->by_name.count = count;
	VECTOR_FOR(module, &layout->remaps)
		layout->placed.items[layout->placed.count++] = *module;
	VECTOR_SORT(&layout->placed, compare_places);
	VECTOR_SORT(&layout->by_name, compare_names);

	for (size_t i = 1; i < layout->placed.count; i++) {
		const struct proc_object *below = &layout->placed.items[i - 1]->info;
		layout->interleaved |=
			layout->placed.items[i]->info.addr < below->addr + below->size;
	}
	return 0;
}

static int compare_mapping(const void *key, const void *item)
{
	uint64_t addr = *(const uint64_t *)key;
	const struct mapping *mapping = item;
	return (addr >= mapping->end) - (addr < mapping->start);
}

const struct mapping *layout_mapping_at(const struct layout *layout, uint64_t addr)
{
	return VECTOR_SEARCH(&layout->mappings, &addr, compare_mapping);
}

/* Returns how many modules start at or below `addr`. */
static size_t count_below(const struct layout *layout, uint64_t addr)
{
	return VECTOR_BOUNDARY(&layout->placed, module, (*module)->info.addr <= addr);
}

struct module *layout_module_at(const struct layout *layout, uint64_t addr)
{
	for (size_t i = count_below(layout, addr); i-- > 0;) {
		if (module_covers(layout->placed.items[i], addr))
			return layout->placed.items[i];
		if (!layout->interleaved)
			break;
	}
	return NULL;
}

struct module *layout_owner(const struct layout *layout, const struct mapping *mapping)
{
	struct module *module = layout_module_at(layout, mapping->start);
	size_t below = count_below(layout, mapping->start);
	if (module != NULL || below == 0 || mapping->inode == 0)
		return module;

	module = layout->placed.items[below - 1];
	bool in_gap = mapping->start - module->info.addr < module->info.size &&
		      mapping_same_file(mapping, &module->lowest);
	return in_gap ? module : NULL;
}

struct module *layout_module_called(const struct layout *layout, const char *name)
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

struct module *layout_module_named(const struct layout *layout, const char *name)
{
	struct module *best = layout_module_called(layout, name);
	if (best != NULL)
		return best;

	enum name_rank best_rank = RANK_NONE;
	VECTOR_FOR(module, &layout->modules) {
		enum name_rank rank = module_name_rank(*module, name);
		if (rank < best_rank) {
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
