/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * lib/symbols turns the symbol tables of one object into answers by address and by name. It takes
 * no lock but that of a string table. lib/object owns the tables and decides when to index them.
 *
 *   symbol.h       the result of a lookup, and which of two symbols is preferred (this file)
 *   providers/     one file for each source of names; each gives a table
 *   table.h        reading a table's rows; strtab.h reads its strings
 *   scan.h         an object's first few lookups, which read through its tables without an index
 *   coarse_index.h a large object's first few hundred, from the starts of its symbols alone
 *   sort.h         sorting all tables into one array; pairing.h spares it the duplicates
 *   aliases.h      the order of each address's names; ranking.h applies it on first need
 *   addr_index.h   the index by address, over that array
 *   name_index.h   the index by name, over the same array
 *   demangle.h     C++ and Rust names
 *
 * A "row" is a symbol as its table stores it, an "entry" is its compact form in the sorted array,
 * and a "slot" is an entry's position in that array.
 */
#ifndef SYMBOLS_SYMBOL_H
#define SYMBOLS_SYMBOL_H

#include <gelf.h>
#include <stdbool.h>
#include <stdint.h>

#define NO_SLOT UINT32_MAX

/* The most addresses that are looked up together. */
#define OBJECT_BATCH 32

enum table_kind {
	TABLE_DYNAMIC, /* .dynsym */
	TABLE_FULL,    /* a .symtab, which has every symbol and so repeats .dynsym */
	TABLE_EXTRA    /* a partial table, such as MiniDebugInfo, that adds to .dynsym */
};

/* A value that can be copied. Its strings are borrowed from the object. */
struct symbol {
	GElf_Sym elf;	     /* st_value is a vaddr, unless `unbiased` */
	const char *name;    /* raw, and without a version */
	const char *suffix;  /* an "@VERSION"; use object_symbol_version() */
	uint32_t row;	     /* its index in .dynsym if it is there, or else in its table */
	uint32_t slot;	     /* in the object's index, or NO_SLOT */
	uint16_t versym;     /* private: use object_symbol_version() */
	uint8_t table;	     /* which of the object's tables has it */
	bool unbiased;	     /* TLS, absolute or not loaded: the load bias does not apply */
	bool obsolete;	     /* its version is not the default one */
	bool dynamic;	     /* .dynsym has it */
	bool in_other_table; /* a table other than .dynsym has it */
};

/* A result other than 0 ends the walk, and becomes its result. Keep negative ones for errors. */
typedef int symbol_visitor(void *arg, const struct symbol *symbol);

static inline bool symbol_type_is_function(unsigned type)
{
	return type == STT_FUNC || type == STT_GNU_IFUNC;
}

/* Orders the names of one address; negative if `a` is the one that a person expects. */
int symbol_compare_aliases(const struct symbol *a, const struct symbol *b);

/* Orders the definitions of one name; negative if a lookup by that name should give `a`. */
int symbol_compare_definitions(const struct symbol *a, const struct symbol *b);

#endif
