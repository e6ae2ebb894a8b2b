/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Reads a function's parameters, and what can be believed of their locations at its entry. That
 * depends on the compiler. The names point into the DWARF.
 */
#ifndef DWARF_DIE_PROTOTYPE_H
#define DWARF_DIE_PROTOTYPE_H

#include "arch/arch.h"
#include "arch/prototype.h"
#include "dwarf/unit_code.h"

/* It serves one unit. Set the first member, and the rest to zero. */
struct prototype_reader {
	const struct arch *arch; /* it has `calls` */

	const struct unit *last_unit; /* that was searched for types */
	bool last_has_types;
};

/* Returns false if the DWARF omits the parameters, as for assembly code or with -g1. */
bool die_prototype(struct prototype_reader *reader, const struct body *body,
		   struct prototype *prototype);

/* The same for a function's declaration or its type. The parameters have no names. */
bool die_declared_prototype(const struct arch *arch, const struct die *die,
			    struct prototype *prototype);

#endif
