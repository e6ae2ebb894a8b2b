/* SPDX-License-Identifier: BSD-2-Clause */
/* What an address space held at one moment. A layout is immutable once a space publishes it. */
#ifndef SPACE_LAYOUT_H
#define SPACE_LAYOUT_H

#include "space/module.h"

struct named_module {
	const char *name; /* its base name */
	size_t position;  /* in the loader's order */
};

struct layout {
	VECTOR(struct mapping) mappings; /* in address order */
	VECTOR(struct module *) modules; /* in the loader's order; holds each */
	VECTOR(struct module *)
	remaps; /* further mappings of their code, which are not listed; holds each */
	VECTOR(struct module *) placed;	     /* those that own addresses, in address order */
	VECTOR(struct named_module) by_name; /* sorted; may be empty */
	struct arena paths;		     /* of the mappings */

	size_t word_size;      /* of the program: 4 or 8 */
	uint64_t entry_addr;   /* where the program starts */
	uint64_t loader_addr;  /* some address in the loader, or in a program that is its own */
	uint64_t r_debug_addr; /* the loader's `struct r_debug`, or 0 */
	uint64_t mapped_pages; /* these two are for staleness.h */
	uint64_t trusted_until;
	uint64_t auxv_hash; /* changes with an exec */
	bool interleaved;   /* a module lies between the segments of another */
	bool unsettled;	    /* the loader was at work, so an object may have been half mapped */
};

int layout_create(struct layout **layout);
void layout_destroy(struct layout *layout);

/* Fills `placed` and `by_name` from `modules` and `remaps`, which then own their addresses. */
int layout_index(struct layout *layout);

/* These return NULL if there is none. */
const struct mapping *layout_mapping_at(const struct layout *layout, uint64_t addr);
struct module *layout_module_at(const struct layout *layout, uint64_t addr);
struct module *layout_module_named(const struct layout *layout, const char *name);
struct module *layout_program(const struct layout *layout);

/* Finds a module by its own path or base name only, which no other kind of match could outrank. */
struct module *layout_module_called(const struct layout *layout, const char *name);

/* Returns the module of which a mapping is a part, be it only a gap between its segments. */
struct module *layout_owner(const struct layout *layout, const struct mapping *mapping);

#endif
