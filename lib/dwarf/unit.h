/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The units of one file's .debug_info. Each says only where the next one starts, so they are
 * discovered in order, as far as questions need. A unit's DIEs are in memory only while it is
 * loaded.
 */
#ifndef DWARF_UNIT_H
#define DWARF_UNIT_H

#include "dwarf/abbrev.h"

struct unit {
	struct dwarf_file *file;
	uint32_t number; /* its index in the file's `units` */

	/* From its header */
	uint8_t type; /* DW_UT_*, or 0 if unreadable; before DWARF 5, the root tells */
	uint8_t header_size;
	struct unit_format format;
	uint64_t offset;
	uint64_t size;
	uint64_t abbrev_offset;
	uint64_t id;	      /* of a skeleton, a split unit or a type */
	uint64_t type_offset; /* of a type unit's type, from the unit's start */

	/* From its root DIE, once it has been loaded */
	uint64_t base_vaddr;
	uint64_t addr_base;
	uint64_t str_offsets_base;
	uint64_t rnglists_base;
	uint64_t loclists_base;
	uint64_t split_ranges_base;  /* in .debug_ranges, for its split unit before DWARF 5 */
	const struct unit *skeleton; /* of a split unit; it has the addresses */

	/* While it is loaded */
	struct debug_bytes bytes; /* all of the unit, or at least its header and root */
	struct abbrev_table *abbrevs;
	VECTOR(struct scope_node) scopes; /* see die_scopes.h */
	bool is_whole;			  /* all its DIEs can be read */
	bool is_kept;			  /* it stays loaded, as something may point into it */
};

struct dwarf_file {
	struct debug_data data;
	struct dwarf_file *common;   /* what dwz has moved to a file of its own, or NULL */
	VECTOR(struct unit *) units; /* those that have been discovered */
	VECTOR(struct unit *) types; /* the type units among them, by signature */
	bool has_all_units;
	struct abbrev_tables abbrevs;
	size_t loaded_size;
};

/* As debug_data_init(). A zeroed structure stands for a file without DWARF. */
int dwarf_file_init(struct dwarf_file *file, struct image *image, bool is_split, int *failure);
void dwarf_file_deinit(struct dwarf_file *file);
size_t dwarf_file_memory(const struct dwarf_file *file);

static inline bool dwarf_file_is_present(const struct dwarf_file *file)
{
	return file->data.image != NULL;
}

/* These return NULL if there is no such unit, and after a failure; see debug_data_check(). */
struct unit *dwarf_file_unit(struct dwarf_file *file, size_t number);
struct unit *dwarf_file_unit_at(struct dwarf_file *file, uint64_t offset);
struct unit *dwarf_file_type_unit(struct dwarf_file *file, uint64_t signature);

struct die;

/* These give the root DIE, or -ENOEXEC for damage. The first makes no other DIE readable. */
int unit_load_root(struct unit *unit, struct die *root);
int unit_load(struct unit *unit, struct die *root);

/* Frees its DIEs and their strings, unless it is kept. It need not be loaded. */
void unit_unload(struct unit *unit);

/* Reads an entry of the unit's part of .debug_addr. */
bool unit_address(const struct unit *unit, uint64_t index, uint64_t *vaddr);

/* The same for an index in LEB128. If there is no such entry, `from` fails. */
uint64_t unit_take_address(const struct unit *unit, struct cursor *from);

#endif
