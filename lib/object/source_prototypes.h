/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The prototypes of an object's functions, from its DWARF. The first lookup in a compilation unit
 * reads all of that unit's, and the object keeps them as a lazy part.
 */
#ifndef OBJECT_SOURCE_PROTOTYPES_H
#define OBJECT_SOURCE_PROTOTYPES_H

#include "arch/prototype.h"
#include "dwarf/dwarf_finder.h"
#include "object/object.h"

enum prototype_of {
	PROTOTYPE_OF_FUNCTION,
	PROTOTYPE_OF_RESULT /* of the function that it returns a pointer to */
};

/*
 * Looks at the function whose entry is `vaddr`. The names last as long as the object. Returns
 * -ENOENT, with no error message, if there is no prototype.
 */
int source_prototype_at(struct object_file *object, const struct dwarf_finder *finder,
			uint64_t vaddr, enum prototype_of of, struct prototype *prototype);

/* The same from a declaration of the function whose symbol has that name. */
int source_prototype_declared(struct object_file *object, const struct dwarf_finder *finder,
			      const char *name, struct prototype *prototype);

#endif
