/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The mappings and modules of an address space at one moment. The scan that builds a layout owns
 * it. Once the space has published it, it never changes, and any thread in a view may read it.
 */
#ifndef SPACE_LAYOUT_H
#define SPACE_LAYOUT_H

#include "arch/arch.h"
#include "space/module.h"
#include "target/auxv.h"
#include "target/changes.h"

struct named_module {
	const char *name; /* its base name */
	size_t position;  /* in the loader's order */
};

struct module_range {
	uint64_t start;
	uint64_t end;
	struct module *module;
};

struct layout {
	atomic_uint refs;
	uint64_t serial; /* that no other layout of this host process has had; never 0 */
	struct mappings mappings;
	VECTOR(struct module *) modules;     /* in the loader's order; holds each */
	VECTOR(struct module *) remaps;	     /* second mappings of modules' code; holds each */
	VECTOR(struct module_range) ranges;  /* each module's addresses, sorted */
	VECTOR(struct named_module) by_name; /* sorted; may be empty */
	struct scan_checks *checks;	     /* the target's; the one part that changes */
	struct module *listed_loader;	     /* one of `modules`, if the loader has no address */

	const struct arch *arch; /* NULL if the processor is not known */
	size_t word_size;	 /* of the program: 4 or 8 */
	uint64_t entry_addr;	 /* where the program starts */
	uint64_t loader_addr;	 /* some address in the loader, or in a program that is its own */
	uint64_t r_debug_addr;	 /* the loader's `struct r_debug`, or 0 */
	struct auxv auxv;	 /* its hash changes with an exec */
	bool overlapping;	 /* something is mapped over a part of a module */
	bool has_only_objects;	 /* it is known to have no code outside its modules */
	bool loader_busy;	 /* the loader was adding or removing an object */
};

int layout_create(struct layout **layout);
struct layout *layout_hold(struct layout *layout);
void layout_release(struct layout *layout);

/* Adds a module's addresses to `ranges`. They must lie above all that are there. */
int layout_add_ranges(struct layout *layout, struct module *module);

/* Fills `ranges` and `by_name` from `modules` and `remaps`. */
int layout_index(struct layout *layout);

/* The same for a layout that has all its `ranges`, in any order. */
int layout_sort(struct layout *layout);

/* These return NULL if there is none. */
const struct mapping *layout_mapping_at(const struct layout *layout, uint64_t addr);
struct module *layout_module_named(const struct layout *layout, const char *name);
struct module *layout_program(const struct layout *layout);
struct module *layout_loader(const struct layout *layout);

/* Whether a module is in namespace `lmid`, which may be ANY_NAMESPACE. */
bool layout_namespace_has(const struct layout *layout, uint64_t lmid, const struct module *module);

/* The quick part of layout_module_named(): a full path or a base name, which always win. */
struct module *layout_module_named_exactly(const struct layout *layout, const char *name);

/* Returns the module that a mapping belongs to, or NULL. The gaps between segments count. */
struct module *layout_owner(const struct layout *layout, const struct mapping *mapping);

/* Returns the last range that starts at or below `addr`, or NULL. */
static inline const struct module_range *layout_range_below(const struct layout *layout,
							    uint64_t addr)
{
	const struct module_range *range = layout->ranges.items;
	if (layout->ranges.count == 0 || addr < range->start)
		return NULL;
	for (size_t count = layout->ranges.count; count > 1; count -= count / 2) {
		if (range[count / 2].start <= addr)
			range += count / 2;
	}
	return range;
}

/* Returns NULL if there is none. */
static inline struct module *layout_module_at(const struct layout *layout, uint64_t addr)
{
	const struct module_range *range = layout_range_below(layout, addr);
	if (range == NULL)
		return NULL;
	for (; UNLIKELY(addr >= range->end); range--) {
		if (!layout->overlapping || range == layout->ranges.items)
			return NULL;
	}
	return range->module;
}

#endif
