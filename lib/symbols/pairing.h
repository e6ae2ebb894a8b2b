/* SPDX-License-Identifier: BSD-2-Clause */
/* Finds, for the symbols of .dynsym, the entries of .symtab that probably repeat them. */
#ifndef SYMBOLS_PAIRING_H
#define SYMBOLS_PAIRING_H

#include "symbols/addr_index.h"

/*
 * Makes a pair (ranking.h) of each of a table's symbols that has a twin in the index: an entry with
 * its address, size and type. Adds the others to `loose`. The index has buckets, and is not empty.
 */
int pair_table(struct addr_index *index, const struct table *table, struct loose_entries *loose);

#endif
