/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A module is one loaded copy of a file: an object_file (object/object.h), and where it lies in one
 * address space. Two processes that map libc have two modules and one object_file. Clients see a
 * module as a `struct proc_object`, which is its first member.
 *
 * A module is counted. It is immutable once a layout holds it, and passes from one layout to the
 * next for as long as it stays loaded.
 */
#ifndef SPACE_MODULE_H
#define SPACE_MODULE_H

#include <libproc_ext.h>
#include <stdatomic.h>

#include "base/arena.h"
#include "object/object.h"
#include "target/mapping.h"

struct module {
	struct proc_object info;	 /* path, extent, bias and namespace, as clients see them */
	struct object_file *object;	 /* NULL if unreadable; info.problem says why */
	VECTOR(struct addr_range) spans; /* its segments' pages; other things may lie between */
	struct mapping lowest;		 /* its `path` is info.path */
	struct arena strings;
	atomic_uint refs;
	bool is_transient;   /* its code may go at any time, so each hit is checked */
	bool unordered;	     /* used by a scan, under the space's lock */
	atomic_bool exposed; /* a client has a pointer, so it lives until space_release_lent() */

	/* The loader's name for it, often a link to info.path. NULL until that is known. */
	_Atomic(const char *) loaded_as;
};

/* What module_create() needs to know. It copies the strings. */
struct module_spec {
	const char *path;
	const char *loaded_as;
	const char *problem;  /* why there is no object */
	const char *build_id; /* of a file that has no object; or NULL */
	struct object_file *object;
	struct mapping lowest;
	uint64_t end; /* of the highest mapping */
	uint64_t bias;
	uint64_t page_size; /* the target's */
	unsigned lmid;
	unsigned flags; /* PROC_OBJECT_* */
};

/* Takes its own reference to the object. */
int module_create(const struct module_spec *spec, struct module **module);
struct module *module_hold(struct module *module);
void module_release(struct module *module);

/* Sets `loaded_as` if it is not yet known. Only under the space's lock. */
int module_learn_name(struct module *module, const char *loaded_as);

/* Returns the address of its first segment of a type. 0 if it has none, or `module` is NULL. */
uint64_t module_segment_addr(const struct module *module, uint32_t type);

/* Accepts NULL. */
static inline bool module_is_program(const struct module *module)
{
	return module != NULL && (module->info.flags & PROC_OBJECT_PROGRAM);
}

static inline bool module_covers(const struct module *module, uint64_t addr)
{
	VECTOR_FOR(span, &module->spans) {
		if (addr - span->start < span->end - span->start)
			return true;
	}
	return false;
}

/*
 * Gives the client's view of a module, and keeps the module until the client gives it up. Call
 * it also before handing out a string that the module or its object owns.
 */
static inline const struct proc_object *module_to_proc_object(struct module *module)
{
	if (!atomic_load_explicit(&module->exposed, memory_order_relaxed))
		atomic_store(&module->exposed, true);
	return &module->info;
}

/* The inverse of module_to_proc_object(). */
static inline struct module *module_from_proc_object(const struct proc_object *info)
{
	return (struct module *)(uintptr_t)info;
}

static inline uint64_t module_symbol_addr(const struct module *module, const struct symbol *symbol)
{
	return symbol->elf.st_value + (symbol->unbiased ? 0 : module->info.bias);
}

/* Returns the symbol as a client sees it. */
static inline GElf_Sym module_sym(const struct module *module, const struct symbol *symbol)
{
	GElf_Sym sym = symbol->elf;
	sym.st_value = module_symbol_addr(module, symbol);
	return sym;
}

/* How well a name fits a module; the lowest rank wins. */
enum name_rank {
	RANK_PATH,
	RANK_BASE_NAME,
	RANK_SONAME,
	RANK_UP_TO_DOT,
	RANK_ALIAS, /* a.out for the program, ld-elf.so.1 for the loader */
	RANK_PREFIX,
	RANK_NONE
};

enum name_rank module_name_rank(const struct module *module, const char *name);

#define ANY_NAMESPACE UINT64_MAX

/*
 * DTrace writes libm.so.6 in namespace 1 as LM1`libm.so.6, with the id in hexadecimal. This moves
 * `*name` past such a prefix and returns the id; without one, it returns ANY_NAMESPACE.
 */
uint64_t module_name_take_lmid(const char **name);

#endif
