/* SPDX-License-Identifier: BSD-2-Clause */
/* What the tests of source lines, PLT stubs, ranges and build IDs share. */
#ifndef TESTS_DWARF_COMPARE_H
#define TESTS_DWARF_COMPARE_H

#include "support/support.h"

#define SOURCES "$FIXTURES/dwarf/first.c $FIXTURES/dwarf/second.c"

/* `debug_dir` may be NULL. */
struct proc_handle *open_file(const char *path, const char *debug_dir);

struct proc_location locate(struct proc_handle *handle, uint64_t addr);

/* Returns nm's value for a symbol. */
uint64_t nm_value(const char *file, const char *symbol);

char *build_id_of(const char *file);

/* Returns "function file:line:column" for each link of an address's chain, with ";" after each. */
char *chain_at(struct proc_handle *handle, uint64_t addr);

/*
 * Requires that `handle` gives the chains that llvm-symbolizer gives for `reference`, at every
 * instruction of the fixture's functions, and that some of them are three calls deep.
 */
void require_chains_of(struct proc_handle *handle, const char *reference);

#endif
