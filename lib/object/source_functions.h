/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Finds functions by their names in the source: where the object's DWARF says that each one's code
 * starts, including inlined instances, which have no symbol.
 */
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

/* Whether a name is wanted. It is called for each of a function's names, and must not block. */
typedef bool source_name_filter(void *arg, const char *name);

/* A result other than 0 ends the walk, and becomes its result. Keep negative ones for errors. */
typedef int source_function_visitor(void *arg, const struct source_function *function);

/*
 * Visits each definition and inlined instance that has a wanted name, in no order. Without DWARF it
 * visits nothing. It leaves out .cold parts, and code that the linker discarded. `visit` runs with
 * no lock held, and may get one address more than once.
 */
int source_functions_each(struct object_file *object, const struct dwarf_finder *finder,
			  source_name_filter *wanted, source_function_visitor *visit, void *arg);

#endif
