/* SPDX-License-Identifier: BSD-2-Clause */
/* The source's view of an object's functions: where its DWARF says that each one's code starts. */
#ifndef OBJECT_SOURCE_FUNCTIONS_H
#define OBJECT_SOURCE_FUNCTIONS_H

#include "dwarf/dwarf_finder.h"
#include "object/object.h"

/* Its strings last for the visit only. */
struct source_function {
	const char *name;      /* "push" */
	const char *qualified; /* "ns::stack::push"; `name` itself outside any scope */
	const char *linkage;   /* "_ZN2ns5stack4pushEi", or NULL */
	uint64_t entry_vaddr;
	bool inlined; /* if not, it is a body of its own, which may be a clone */
};

/* Whether a name is wanted. It is tried on each of a function's three, and must not block. */
typedef bool source_name_filter(void *arg, const char *name);

/* A result other than 0 ends the walk, and becomes its result. Keep negative ones for errors. */
typedef int source_function_visitor(void *arg, const struct source_function *function);

/*
 * Visits each definition and inlined instance that has a wanted name, in no order; none without
 * DWARF. A .cold part is no entry, and code that the linker discarded is left out. `visit` runs
 * with no lock held. One address may come more than once.
 */
int source_functions_each(struct object_file *object, const struct dwarf_finder *finder,
			  source_name_filter *wanted, source_function_visitor *visit, void *arg);

#endif
