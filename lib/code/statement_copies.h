/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Chooses among the rows that one source line has in one function, so that each run of the line
 * passes one of them. A line's code is often in several pieces, of which only the first is wanted.
 * But the optimizer also copies statements, and then each copy is wanted. So a row is chosen if
 * control can come to it from outside the line.
 */
#ifndef CODE_STATEMENT_COPIES_H
#define CODE_STATEMENT_COPIES_H

#include "dwarf/statements.h"
#include "space/module.h"
#include "target/target.h"

/* Replaces what a search has found in a module by the chosen rows. Fails only for a shortage. */
int statement_copies_choose(struct statement_search *search, struct target *target,
			    const struct module *module);

#endif
