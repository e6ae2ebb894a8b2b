/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A string table, copied from its file on demand: name by name while few are needed, and whole
 * once many are. A string never moves while the table lives. Any thread may read it, and only
 * copying takes the lock.
 *
 * GNU ld writes "name@VERSION" and "name@@VERSION" into .symtab. The '@' of such a suffix is
 * replaced by a terminator in the copy, so that lookups need not trim names. A bitmap records the
 * replaced positions, from which strtab_suffix() recovers the version.
 */
#ifndef SYMBOLS_STRTAB_H
#define SYMBOLS_STRTAB_H

#include <stdatomic.h>

#include "base/lock.h"
#include "base/macros.h"
#include "elf/pinned_file.h"

struct strtab {
	_Atomic(const char *) whole; /* the complete copy, or NULL until it is made */
	const struct pinned_file *pinned;
	uint64_t offset;
	uint32_t size;
	bool has_suffixes;

	struct lock lock;
	struct pages copy;     /* the memory that `whole` points to */
	struct pages at_signs; /* the bitmap */

	/* The strings that were copied singly, in a hash table by offset that never grows */
	_Atomic(_Atomic(struct single_string *) *) singles;
	size_t single_count;
	size_t single_bytes;
};

/* A buffer for strtab_peek(), which slides over the table and caches nothing. Starts zeroed. */
struct strtab_window {
	struct pinned_reader reader;
	char *bytes;
	size_t capacity;
	uint32_t start;
	uint32_t end;
	char *name; /* the last name, copied without its suffix */
};

/* The version that followed a name. */
struct suffix {
	const char *version; /* or NULL */
	bool obsolete;
};

/* Fails if the table does not lie within the file. It reads nothing yet. */
int strtab_init(struct strtab *table, const struct pinned_file *pinned, uint64_t offset,
		uint64_t size, bool has_suffixes);
void strtab_deinit(struct strtab *table);

/*
 * Fails unless the table ends with a terminator, without which its last name would be wrong. Tables
 * that come from sections need no call: elf/headers.c has checked them.
 */
int strtab_check_end(const struct strtab *table);
size_t strtab_memory(const struct strtab *table);

int strtab_copy_all(struct strtab *table);

/* Copies one string ahead of strtab_get(), through a reader of the table's file. */
int strtab_copy(struct strtab *table, const struct pinned_reader *reader, uint32_t offset);
int strtab_get_slowly(struct strtab *table, uint32_t offset, const char **text);

/* Returns the string at `offset`, or NULL until the whole table is copied. */
static inline const char *strtab_get_if_whole(const struct strtab *table, uint32_t offset)
{
	const char *whole = atomic_load_explicit(&table->whole, memory_order_acquire);
	return whole != NULL ? whole + offset : NULL;
}

/* Returns the string at `offset` if it has been copied singly, or else NULL. */
const char *strtab_get_if_single(const struct strtab *table, uint32_t offset);

/* Gives the string at `offset`, which must be less than the table's size. */
static inline int strtab_get(struct strtab *table, uint32_t offset, const char **text)
{
	*text = strtab_get_if_whole(table, offset);
	return LIKELY(*text != NULL) ? 0 : strtab_get_slowly(table, offset, text);
}

/* Returns the length of `at` if all of it is "@VERSION" or "@@VERSION", and otherwise 0. */
#define MAX_SUFFIX 256U
size_t strtab_suffix_length(const char *at);

/* Returns the version of the name at `offset`. `text` is what strtab_get() gave for it. */
struct suffix strtab_suffix(const struct strtab *table, uint32_t offset, const char *text);

/* Like strtab_get() and strtab_suffix(), but the strings last until the next call only. */
int strtab_peek(struct strtab *table, struct strtab_window *window, uint32_t offset,
		const char **text, struct suffix *suffix);
void strtab_window_deinit(struct strtab_window *window);

#endif
