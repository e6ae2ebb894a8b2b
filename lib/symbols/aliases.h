/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Symbols that share an address. Some are duplicates: the same name, size and type in two tables,
 * as when .symtab repeats .dynsym. The rest are aliases, of which a lookup gives the preferred one.
 */
#ifndef SYMBOLS_ALIASES_H
#define SYMBOLS_ALIASES_H

#include "symbols/table.h"

/* Working memory for sort_aliases(), for one thread. Set `tables`, and zero the rest. */
struct alias_sorter {
	struct table *tables;
	VECTOR(struct alias) aliases;
};

void alias_sorter_deinit(struct alias_sorter *sorter);

/*
 * Takes `*count` entries that are sorted by address. Drops each duplicate of an entry from an
 * earlier table, and puts each address's preferred alias last, where a search for the address ends.
 * Writes the result to `to`, which may be `from` or lie below it, and updates `*count`.
 */
int sort_aliases(struct alias_sorter *sorter, struct sym_entry *to, const struct sym_entry *from,
		 size_t *count);

/* Gives the preferred one of some entries of one address, and leaves them in no useful order. */
int preferred_alias(struct table *tables, struct sym_entry *entries, size_t count,
		    struct symbol *symbol);

#endif
