/* SPDX-License-Identifier: BSD-2-Clause */
/* Types, as far as passing and showing a value needs them. */
#ifndef DWARF_DIE_TYPE_H
#define DWARF_DIE_TYPE_H

#include "arch/prototype.h"
#include "dwarf/die.h"

/* Describes the type of a parameter, or of a function's result. */
struct data_type die_type_of(const struct die *owner, size_t word_size);

/* Gives the type that a function's result points to, if that is the type of a function. */
bool die_returned_function(const struct die *function, struct die *type);

#endif
