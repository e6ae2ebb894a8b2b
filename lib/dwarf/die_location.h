/* SPDX-License-Identifier: BSD-2-Clause */
/* Reads the location of a parameter. */
#ifndef DWARF_DIE_LOCATION_H
#define DWARF_DIE_LOCATION_H

#include "dwarf/die.h"

enum die_location_kind {
	DIE_LOCATION_NONE,
	DIE_LOCATION_SINGLE, /* one for the whole function, which may not hold in the prologue */
	DIE_LOCATION_AT_ENTRY,
	DIE_LOCATION_LATER /* the first of a list that has none for the entry */
};

struct die_location {
	enum die_location_kind kind;
	struct cursor expression;
};

/* `name` is DW_AT_location or DW_AT_frame_base. */
struct die_location die_location(const struct die *die, unsigned name, uint64_t entry_vaddr);

enum place_kind {
	PLACE_IS_COMPLEX,
	PLACE_IS_COMPUTED,	/* it is a value that is worked out from others */
	PLACE_IS_FROM_REGISTER, /* the same, starting from the register `number` */
	PLACE_IS_REGISTER,
	PLACE_IS_IN_FRAME, /* `number` bytes from the frame base */
	PLACE_IS_CFA,
	PLACE_IS_CONSTANT,
	PLACE_IS_VADDR /* a constant that moves with the file */
};

struct place {
	enum place_kind kind;
	uint64_t number;
};

/* Decodes the simple expressions that compilers use at a function's entry. */
struct place place_of_expression(const struct unit *unit, struct cursor expression);

/* Decodes DW_AT_const_value. */
struct place place_of_constant(const struct die *die);

#endif
