/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A provider is one source of names, such as .symtab or Go's function table. It looks at an
 * object's files and offers one table. Sorting, aliases, lookups and caching are the same for all.
 * A provider keeps no state, and needs no lock.
 *
 * To add a source, write one file in this folder, declare its provider below, and list it in
 * `providers` in lib/object/object.c. An object can have at most MAX_TABLES providers.
 */
#ifndef SYMBOLS_PROVIDERS_PROVIDER_H
#define SYMBOLS_PROVIDERS_PROVIDER_H

#include "symbols/table.h"

/*
 * What an object is made of: an image and perhaps its debug file, or else the text of a perf map.
 */
struct provider_input {
	struct image *image;
	struct image *debug;
	const char *text;
	size_t text_size;
	const Elf64_Sym *rows; /* from kallsyms; `text` then has their strings */
	size_t row_count;
	bool has_full_table; /* an earlier provider gave a TABLE_FULL */
};

struct provider {
	const char *name; /* as the public proc_object.symbols_from shows it */

	/*
	 * Fills a zeroed table. Returns -ENOENT, with no error message, if the object has no such
	 * source. After any other failure but error_is_shortage(), the object goes on without this
	 * provider's names. The caller frees the table, also after a failure.
	 */
	int (*open)(const struct provider_input *input, struct table *table);
};

extern const struct provider provider_dynsym;
extern const struct provider provider_memory; /* .dynsym, as rebuilt from a target's memory */
extern const struct provider provider_symtab;
extern const struct provider provider_debug_file;
extern const struct provider provider_minidebuginfo;
extern const struct provider provider_gopclntab;
extern const struct provider provider_perf_map;

/* This is the only provider of the kernel's objects, and is not in that list. */
extern const struct provider provider_kallsyms;

#endif
