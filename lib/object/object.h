/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * lib/object holds all that is known about one ELF file and its debug file. Three types have
 * similar names:
 *
 *   struct object_file   The file: its symbols, at link-time addresses. It knows no process, and
 * all handles in the host share it. "An object" in this folder means this. struct module        One
 * loaded copy of the file in one target, with its load bias and its mappings (space/module.h). Many
 * modules can point to one object_file. struct proc_object   The public view of a module
 * (libproc/objects.h), embedded in the module. The manual's "object" means this.
 *
 * An object is reference-counted, and any thread may use it. Its indexes and lazy parts are built
 * on first need, under a lock, and then published, so a warm symbol lookup takes no lock.
 *
 *   object.c           making an object from the providers of names, and its lazy parts
 *   cache.c            sharing objects, and keeping unused ones for the next handle
 *   lookup.c           symbols by address and by name; demangle_cache.c keeps demangled names
 *   versions.c         symbol versions, and imported names
 *   plt.h, usdt.h      PLT stubs and USDT probes
 *   source_chain.h     source lines and inlined calls, from the DWARF of debug_info.h
 *   source_functions.h functions by their names in the source, from the same DWARF
 *   source_prototypes.h  their parameters; type_prototypes.h has those from CTF
 *   unwinder.h         the unwind rule of an address; function_extents.h has unnamed functions
 *   function_frames.h  rules from the code of named functions, for unwinder.h
 *   code_cache.h       the code that those rules are checked against
 *   lock_functions.h   the functions in which a C library waits for a lock
 *   clone_suffix.h     what suffixes such as .cold and .isra.0 mean
 *   type_dict.h        CTF types; type_symbols.h has the symbol table that libctf needs
 */
#ifndef OBJECT_OBJECT_H
#define OBJECT_OBJECT_H

#include "elf/image.h"
#include "symbols/symbol.h"

struct object_file;

/* Gives a reference to the object of a file and its debug file (or NULL). Builds no index. */
int object_get(struct image *image, struct image *debug, struct object_file **object);

/* Makes an indexed object from complete lines of a perf map. It has no image and is not shared. */
int object_from_perf_map(const char *text, size_t size, struct object_file **object);

/* Makes an object of the kernel's from rows, an image and perhaps a vmlinux. It is not shared. */
struct provider_input;
int object_from_kallsyms(const struct provider_input *input, struct object_file **object);

struct object_file *object_hold(struct object_file *object);
void object_release(struct object_file *object);

#define AUTO_OBJECT CLEANUP(cleanup_object)
static inline void cleanup_object(struct object_file *const *object)
{
	object_release(*object);
}

/* Limits the memory of cached objects that no handle uses. Returns the old limit. */
size_t object_set_cache_limit(size_t bytes);

struct image *object_image(const struct object_file *object);
struct image *object_debug_image(const struct object_file *object);

/* Returns the image that has a .ctf section: the file, else the debug file, else NULL. */
struct image *object_types_image(const struct object_file *object);

/* Returns the names of the providers that gave a table, separated by commas, or NULL if none. */
const char *object_providers(const struct object_file *object);

/* Why some or all of its names are missing, or NULL. */
const char *object_problem(const struct object_file *object);

/* Builds the address index now. Until then the first few lookups scan the tables in place. */
int object_index(struct object_file *object);

/* These return -ENOENT, with no error message, if nothing matches. */
int object_symbol_at(struct object_file *object, uint64_t vaddr, struct symbol *symbol);
int object_symbol_named(struct object_file *object, const char *name, struct symbol *symbol);

/*
 * The fast path of proc_addr2sym(): object_symbol_at(), with the demangled name copied out and cut
 * to `size`. The load bias always applies to the symbol's value.
 */
int object_name_at(struct object_file *object, uint64_t vaddr, char *name, size_t size,
		   GElf_Sym *elf);

/*
 * object_symbol_at() for at most OBJECT_BATCH addresses. That is quicker, as their reads of memory
 * overlap. A symbol that is not found gets a NULL name.
 */
int object_symbols_at(struct object_file *object, const uint64_t *vaddrs, size_t count,
		      struct symbol *symbols);

bool object_has_table(const struct object_file *object, enum table_kind kind);

/* Visits every definition of a name, such as its versions and static functions, in no order. */
int object_each_named(struct object_file *object, const char *name, symbol_visitor *visit,
		      void *arg);

/* Visits the names of the symbol that starts at `vaddr`, if any, the preferred one first. */
int object_each_alias(struct object_file *object, uint64_t vaddr, symbol_visitor *visit, void *arg);

/* Visits each definition once, in order of vaddr + `bias`, the preferred alias first. */
int object_each_by_addr(struct object_file *object, uint64_t bias, symbol_visitor *visit,
			void *arg);

/* Visits the definitions table by table, without an index. A name lasts for its visit only. */
int object_each_stored(struct object_file *object, symbol_visitor *visit, void *arg);

/* Gives the demangled name, kept by the object; the raw one if it is not mangled. */
int object_demangle(struct object_file *object, const struct symbol *symbol, const char **name);

/*
 * Gives the name of a symbol's version, or NULL. To ask about a row of .dynsym that no lookup gave,
 * pass a zeroed symbol with `row` and `dynamic` set.
 */
int object_symbol_version(struct object_file *object, const struct symbol *symbol,
			  const char **version);

/* Gives the name in a row of .dynsym, defined or not, as a relocation refers to it. */
int object_dynamic_name(struct object_file *object, uint32_t row, const char **name);

/*
 * A lazy part is further data about an object, such as its source lines or PLT stubs, that is built
 * only if someone needs it. A file defines one constant `struct lazy_part`. The first call of
 * object_lazy_part() with it runs `create`, and the object keeps the result for life.
 *
 * A failed `create` is tried again at the next call. So if it finds nothing, or damage, it should
 * log that and succeed with empty data. `create` may use the object and its other lazy parts.
 */
struct lazy_part {
	int (*create)(struct object_file *object, void **data);
	void (*destroy)(void *data);
	size_t (*memory)(const void *data); /* roughly, for the cache's budget */
};

int object_lazy_part(struct object_file *object, const struct lazy_part *part, void **data);

/* Gives the data only if it has been built. */
bool object_has_lazy_part(const struct object_file *object, const struct lazy_part *part,
			  void **data);

#endif
