/* SPDX-License-Identifier: BSD-2-Clause */
/* The definitions that readelf lists. */
#ifndef TESTS_SYMBOLS_LISTING_H
#define TESTS_SYMBOLS_LISTING_H

#include "support/support.h"

struct listed {
	const char *name; /* without its version */
	const char *type; /* readelf's words */
	const char *binding;
	const char *section;
	uint64_t vaddr;
	uint64_t size;
	unsigned row;
	bool dynamic;
	bool obsolete;
};

struct listing {
	struct listed *symbols; /* in order of vaddr; the caller frees it */
	size_t count;
};

/* `paths` are one or more words for the shell. */
struct listing listing_read(const char *paths);

/* Returns a symbol of this name and address, or NULL. */
const struct listed *listing_find(const struct listing *listing, const char *name, uint64_t vaddr);

#endif
