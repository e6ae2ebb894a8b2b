/* SPDX-License-Identifier: BSD-2-Clause */
/* A symbol as an object hands it out: a value, whose strings are borrowed from the object. */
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
	TABLE_FULL,    /* all that the linker wrote, so it repeats .dynsym */
	TABLE_EXTRA    /* some names, which .dynsym may lack */
};

struct symbol {
	GElf_Sym elf;	    /* st_value is a vaddr, unless `unbiased` */
	const char *name;   /* raw, and without a version */
	const char *suffix; /* private: ask object_symbol_version() */
	uint32_t row;	    /* in its table, which is .dynsym wherever the symbol is there */
	uint32_t slot;	    /* in the object's index, or NO_SLOT */
	uint16_t versym;    /* private too */
	uint8_t table;
	bool unbiased;	     /* TLS, absolute or not loaded: no bias applies */
	bool obsolete;	     /* its version is not the default one */
	bool dynamic;	     /* .dynsym has it */
	bool in_other_table; /* another table has it */
};

/* A result other than 0 ends the walk, and becomes its result. Keep negative ones for errors. */
typedef int symbol_visitor(void *arg, const struct symbol *symbol);

static inline bool symbol_type_is_function(unsigned type)
{
	return type == STT_FUNC || type == STT_GNU_IFUNC;
}

/* Orders the names of one address; negative if `a` is the one that a person expects. */
int symbol_compare_aliases(const struct symbol *a, const struct symbol *b);

/* Orders the definitions of one name; negative if `a` is the one that the name means. */
int symbol_compare_definitions(const struct symbol *a, const struct symbol *b);

#endif
