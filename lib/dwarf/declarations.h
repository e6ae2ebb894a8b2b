/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The functions that units declare and do not define, by their symbols' names. That is all that
 * DWARF has of assembly code, and of the functions of other objects. Compilers declare those that
 * optimized code calls. Split units are not searched.
 */
#ifndef DWARF_DECLARATIONS_H
#define DWARF_DECLARATIONS_H

#include "arch/prototype.h"
#include "base/arena.h"
#include "dwarf/units.h"

struct declaration {
	const char *name;
	uint64_t die_offset; /* in .debug_info */
};

/* A zeroed structure is empty. */
struct declarations {
	unsigned generation;		/* of the units; 0 until they are listed */
	VECTOR(struct declaration) all; /* by name */
	struct arena names;
};

void declarations_deinit(struct declarations *declarations);

/*
 * The first call lists those of all units. The parameters have no names. Returns -ENOENT, with no
 * error message, if there is no prototype.
 */
int declarations_find(struct declarations *declarations, struct units *units, const char *name,
		      struct prototype *prototype);

static inline size_t declarations_memory(const struct declarations *declarations)
{
	return declarations->all.capacity * sizeof(struct declaration) + declarations->names.size;
}

#endif
