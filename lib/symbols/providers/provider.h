/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The sources of names. Each looks at what an object is made of, and offers one table. Sorting,
 * aliases, lookups and caching are the same for all, so a new source is one file, and its line
 * below and in ../object.c.
 */
#ifndef SYMBOLS_PROVIDERS_PROVIDER_H
#define SYMBOLS_PROVIDERS_PROVIDER_H

#include "symbols/table.h"

/* What an object is made of: an image and perhaps its debug file, or else lines of text. */
struct provider_input {
	struct image *image;
	struct image *debug;
	const char *text;
	size_t text_size;
	bool has_full_table; /* an earlier source gave a TABLE_FULL */
};

struct provider {
	const char *name; /* as `symbols_from` shows it */

	/*
	 * Fills a zeroed table. -ENOENT, with no sentence, means that it has nothing to offer. Any
	 * other failure costs this source's names only. The caller cleans up.
	 */
	int (*open)(const struct provider_input *origin, struct table *table);
};

extern const struct provider provider_dynsym;
extern const struct provider provider_memory;
extern const struct provider provider_symtab;
extern const struct provider provider_debug_file;
extern const struct provider provider_minidebuginfo;
extern const struct provider provider_gopclntab;
extern const struct provider provider_perf_map;

#endif
