/* SPDX-License-Identifier: BSD-2-Clause */
/* Finds, for the symbols of .dynsym, the entries of .symtab that probably repeat them. */
#ifndef SYMBOLS_PAIRING_H
#define SYMBOLS_PAIRING_H

#include "symbols/ranking.h"

/*
 * Makes a pair (ranking.h) of each of a table's symbols that has a twin among the ranking's
 * entries: one with its address, size and type. Adds the others to `loose`. There is at least one
 * entry.
 */
int pair_table(struct ranking *ranking, const struct table *table, struct loose_entries *loose);

#endif
