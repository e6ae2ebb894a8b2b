/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Abbreviations: the layouts of DIEs. A DIE starts with the code of its abbreviation, which has its
 * tag, and the name and form of each value that follows.
 */
#ifndef DWARF_ABBREV_H
#define DWARF_ABBREV_H

#include "dwarf/debug_data.h"

/* What a unit's header says of the sizes of its values. */
struct unit_format {
	uint16_t version;
	uint8_t address_size;
	uint8_t offset_size;
};

#define VARIABLE_SIZE UINT32_MAX

struct attribute_spec {
	uint16_t name;
	uint16_t form;
	uint32_t size;	   /* of the value, or VARIABLE_SIZE */
	uint64_t constant; /* the value, for DW_FORM_implicit_const */
};

struct abbrev {
	uint32_t code;
	uint32_t size; /* of all its values, or VARIABLE_SIZE */
	uint32_t first_spec;
	uint16_t spec_count;
	uint16_t tag;
	bool has_children;
	bool has_sibling;
};

struct abbrev_table {
	uint64_t offset; /* in .debug_abbrev */
	struct unit_format format;
	unsigned users; /* the units that have asked for it */
	bool is_whole;
	uint64_t bytes_read;	       /* the most so far */
	VECTOR(struct abbrev) abbrevs; /* by code */
	VECTOR(struct attribute_spec) specs;
};

/* The tables of one file. A zeroed structure is empty. */
struct abbrev_tables {
	void *by_offset;     /* for tsearch() */
	uint64_t bytes_read; /* the sum over all tables */
	size_t memory;
};

void abbrev_tables_deinit(struct abbrev_tables *tables);

/* Gives a table, which may not be loaded. Each unit asks once. */
int abbrev_tables_get(struct abbrev_tables *tables, uint64_t offset, struct unit_format format,
		      struct abbrev_table **table);

#define ALL_ABBREVS 0

/*
 * Reads a table at least as far as `code`. That moves the abbreviations of one that is not yet
 * whole. Damage ends a table early, and is no failure.
 */
int abbrev_table_load(struct abbrev_tables *tables, struct abbrev_table *table,
		      struct debug_data *data, uint64_t code);

/* Frees the abbreviations, unless several units share them, as those of dwz and Go do. */
void abbrev_table_unload(struct abbrev_tables *tables, struct abbrev_table *table);

const struct abbrev *abbrev_search(const struct abbrev_table *table, uint64_t code);

/* Returns NULL if the table has no such code. Compilers number them from 1. */
static inline const struct abbrev *abbrev_find(const struct abbrev_table *table, uint64_t code)
{
	if (LIKELY(code - 1 < table->abbrevs.count && table->abbrevs.items[code - 1].code == code))
		return &table->abbrevs.items[code - 1];
	return abbrev_search(table, code);
}

/* Returns the size of a value, or VARIABLE_SIZE if that varies or the form is unknown. */
uint32_t form_size(struct unit_format format, uint64_t form);

#endif
