/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The names in one ELF file and its debug file. An object knows no process: it speaks of link-time
 * addresses. It is counted, shared by every handle (see cache.c), and safe to use from any thread.
 * Its parts are built on first need, under its lock, and never change once they are published, so
 * warm lookups take no lock.
 */
#ifndef OBJECT_OBJECT_H
#define OBJECT_OBJECT_H

#include "elf/image.h"
#include "symbols/symbol.h"

struct object_file;

/* Gives the shared object of a file and its debug file, which may be NULL. Builds no index. */
int object_get(struct image *image, struct image *debug, struct object_file **object);

/* Makes an indexed object of whole lines of a perf map. It has no image, and is not shared. */
int object_from_perf_map(const char *text, size_t size, struct object_file **object);

struct object_file *object_hold(struct object_file *object);
void object_release(struct object_file *object);

#define AUTO_OBJECT CLEANUP(cleanup_object)
static inline void cleanup_object(struct object_file *const *object)
{
	object_release(*object);
}

/* Limits the memory of objects that nothing holds. Returns the old limit. */
size_t object_set_cache_limit(size_t bytes);

struct image *object_image(const struct object_file *object);
struct image *object_debug_image(const struct object_file *object);

/* Whichever of those has a .ctf section, the file before the debug file; or NULL. */
struct image *object_types_image(const struct object_file *object);

/* Its sources of names with commas between, or NULL if it has no symbols. */
const char *object_providers(const struct object_file *object);

/* Why some or all of its names are missing, or NULL. */
const char *object_problem(const struct object_file *object);

/* Builds the address index now. Until then the first few lookups scan the tables in place. */
int object_index(struct object_file *object);

/* These give -ENOENT, with no sentence, if nothing matches. */
int object_symbol_at(struct object_file *object, uint64_t vaddr, struct symbol *symbol);
int object_symbol_named(struct object_file *object, const char *name, struct symbol *symbol);

/* object_symbol_at(), with the demangled name cut to `size`. No such symbol is `unbiased`. */
int object_name_at(struct object_file *object, uint64_t vaddr, char *name, size_t size,
		   GElf_Sym *elf);

/*
 * object_symbol_at() for at most OBJECT_BATCH addresses, whose cache misses then overlap. A symbol
 * that is not found gets a NULL name.
 */
int object_symbols_at(struct object_file *object, const uint64_t *vaddrs, size_t count,
		      struct symbol *symbols);

bool object_has_table(const struct object_file *object, enum table_kind kind);

/* Visits every definition of a name (versions, static namesakes), in no order. */
int object_each_named(struct object_file *object, const char *name, symbol_visitor *visit,
		      void *arg);

/* Visits each definition once, in order of vaddr + `bias`, the preferred alias first. */
int object_each_by_addr(struct object_file *object, uint64_t bias, symbol_visitor *visit,
			void *arg);

/* Visits each table's definitions in constant memory. A name lasts for its visit only. */
int object_each_stored(struct object_file *object, symbol_visitor *visit, void *arg);

/* Gives the demangled name, kept by the object; the raw one if it is not mangled. */
int object_demangle(struct object_file *object, const struct symbol *symbol, const char **name);

/* Gives the name of a symbol's version, or NULL. For a row of .dynsym, set `row` and `dynamic`. */
int object_symbol_version(struct object_file *object, const struct symbol *symbol,
			  const char **version);

/* Gives the name in a row of .dynsym, defined or not, as a relocation refers to it. */
int object_dynamic_name(struct object_file *object, uint32_t row, const char **name);

/*
 * A facet is further knowledge of an object (source lines, PLT stubs) that only its users pay for.
 * A file defines one constant `struct lazy_part`. The first object_lazy_part() builds it, and the
 * object keeps it for life. A failed build is not remembered, so a facet that finds nothing, or
 * damage, should log that and succeed as empty. A build may use the object and its other
 * lazy_parts.
 */
struct lazy_part {
	int (*create)(struct object_file *object, void **data);
	void (*destroy)(void *data);
	size_t (*memory)(const void *data); /* roughly, for the cache's budget */
};

int object_lazy_part(struct object_file *object, const struct lazy_part *part, void **data);

#endif
