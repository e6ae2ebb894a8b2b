/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Turning the mappings of one loaded file into a module: finding the file, its bias and its debug
 * file, or reusing the module of an earlier scan. A matcher belongs to one scan.
 */
#ifndef SPACE_MODULE_MATCH_H
#define SPACE_MODULE_MATCH_H

#include "files/debug_file.h"
#include "space/layout.h"
#include "target/snapshot.h"

typedef VECTOR(struct module *) module_vector;

/* The state of one scan. */
struct module_matcher {
	struct snapshot *snapshot;
	struct debug_search search;
	struct layout *layout;
	struct module **owners;	      /* parallel to the layout's mappings; NULL if unowned */
	module_vector *known;	      /* modules of all scans so far; holds each */
	size_t sorted_count;	      /* the first of `known`, which are sorted by inode */
	struct buffered_memory names; /* reads the loader's names for the objects */
};

/* What the kernel or the link map says of the object that a mapping belongs to. */
struct module_hint {
	enum {
		BY_MAPS,  /* nothing: all its segments must be found in the mappings */
		BY_BIAS,  /* `value` is the bias */
		BY_ENTRY, /* `value` is the address of the entry point */
		BY_VDSO
	} kind;
	uint64_t value;
	uint64_t name_addr; /* of the loader's name for it, or 0 */
	unsigned lmid;
	unsigned flags;	 /* PROC_OBJECT_* */
	bool unloadable; /* it may have come by dlopen(), and may go */
};

/* module_matcher_deinit() is safe after a failure. */
int module_matcher_init(struct module_matcher *matcher, struct snapshot *snapshot,
			const struct settings *settings, struct layout *layout,
			module_vector *known);
void module_matcher_deinit(struct module_matcher *matcher);

/*
 * Gives the module that owns a mapping, adding it to the layout if it is new there. Gives NULL if
 * the hint does not hold. Fails only for a shortage.
 */
int module_match(struct module_matcher *matcher, const struct mapping *mapping,
		 const struct module_hint *hint, struct module **module);

#endif
