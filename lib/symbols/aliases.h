/* SPDX-License-Identifier: BSD-2-Clause */
/* Settling the entries that share an address: which are copies, and which name comes first. */
#ifndef SYMBOLS_ALIASES_H
#define SYMBOLS_ALIASES_H

#include "symbols/table.h"

/* Room to work in, kept between runs. Starts as all zeroes but for `tables`. */
struct settler {
	struct table *tables;
	VECTOR(struct alias) aliases;
};

void settler_deinit(struct settler *settler);

/*
 * In entries sorted by address, merges each that repeats one from an earlier table, and puts each
 * address's preferred alias last, where a search for the address ends. Writes the result to `to`,
 * which is not above `from`, and updates `*count`.
 */
int settle(struct settler *settler, struct sym_entry *to, const struct sym_entry *from,
	   size_t *count);

#endif
