/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A string table, copied out of its file in pieces as names are needed, and whole once many are.
 * A string stays where it is for the table's life. Any thread may ask; only a copy takes the lock.
 *
 * GNU ld writes "name@VERSION" and "name@@VERSION" into .symtab. In such a table such an '@'
 * becomes a terminator as it is copied, so that names need no trimming later; a bitmap remembers
 * where.
 */
#ifndef SYMBOLS_STRTAB_H
#define SYMBOLS_STRTAB_H

#include <stdatomic.h>

#include "base/lock.h"
#include "base/macros.h"
#include "elf/pinned_file.h"

struct strtab {
	_Atomic(const char *) whole; /* all of it, once that is copied */
	const struct pinned_file *pinned;
	uint64_t offset;
	uint32_t size;
	bool has_suffixes;

	struct lock lock;
	atomic_bool started; /* the next two are there */
	struct pages pieces; /* the table's size, filled here and there */
	struct pages notes;  /* a state for each piece, then the bitmap */
	struct pages copy;   /* behind `whole` */
	size_t pieces_copied;
};

/* A view of a few strings, for one pass over a table that keeps nothing. Starts as all zeroes. */
struct strtab_window {
	struct pinned_reader reader;
	char *bytes;
	size_t capacity;
	uint32_t start;
	uint32_t end;
	char *name; /* a copy, for one with a suffix */
};

/* The version that followed a name. */
struct suffix {
	const char *version; /* or NULL */
	bool obsolete;
};

/* Fails if the table does not lie within the pin. */
int strtab_init(struct strtab *table, const struct pinned_file *pinned, uint64_t offset,
		uint64_t size, bool has_suffixes);
void strtab_deinit(struct strtab *table);

/* The last name of a table that is cut short would be wrong. Sections are checked by headers.c. */
int strtab_check_end(const struct strtab *table);
size_t strtab_memory(const struct strtab *table);

int strtab_copy_all(struct strtab *table);
int strtab_get_slowly(struct strtab *table, uint32_t offset, const char **text);

/* Returns a string fit for copy_by_blocks(), or NULL until the whole table is copied. */
static inline const char *strtab_get_if_whole(const struct strtab *table, uint32_t offset)
{
	const char *whole = atomic_load_explicit(&table->whole, memory_order_acquire);
	return whole != NULL ? whole + offset : NULL;
}

/* `offset` lies below the table's size. */
static inline int strtab_get(struct strtab *table, uint32_t offset, const char **text)
{
	*text = strtab_get_if_whole(table, offset);
	return LIKELY(*text != NULL) ? 0 : strtab_get_slowly(table, offset, text);
}

/* Returns the length of `at` if all of it is "@VERSION" or "@@VERSION", and otherwise 0. */
#define MAX_SUFFIX 256U
size_t strtab_suffix_length(const char *at);

/* `text` is what strtab_get() gave for `offset`. */
struct suffix strtab_suffix(const struct strtab *table, uint32_t offset, const char *text);

/* Like strtab_get() and strtab_suffix(), but the strings last until the next call only. */
int strtab_peek(struct strtab *table, struct strtab_window *window, uint32_t offset,
		const char **text, struct suffix *suffix);
void strtab_window_deinit(struct strtab_window *window);

#endif
