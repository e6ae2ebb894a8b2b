/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The code that JIT compilers have generated in a process, as of its target's time. They tell of it
 * in a perf map (generated/perf_map.h) or in jitdumps (generated/jitdump.h). A JIT reuses
 * addresses, so each public call first reads what was added to those since the last. A space owns
 * one jit, which has its own lock.
 */
#ifndef SPACE_JIT_H
#define SPACE_JIT_H

#include "space/layout.h"
#include "target/target.h"
#include "unwind/rule.h"

struct jit;

/* `target` must outlast it. */
int jit_create(struct target *target, struct jit **jit);

/* Leaks the memory in a forked child, if another thread was using it at the fork. */
void jit_destroy(struct jit *jit);

/*
 * Opens the jitdumps that a new layout has, and the perf map if there is executable memory outside
 * all modules. Fails only for a shortage.
 */
int jit_open_files(struct jit *jit, const struct layout *layout);

/* Forgets all code so far, after an exec. */
int jit_reset(struct jit *jit);

/* Forgets all that was read, and closes the files. The names that were lent stay. */
int jit_close_files(struct jit *jit);

/* Frees the names that were lent to clients, and the modules of dumps that are no longer used. */
int jit_release_names(struct jit *jit);

/* Each file has a module, which has no object. Gives -ENOENT for a number beyond the last. */
int jit_module(struct jit *jit, size_t number, struct module **module);

/* Gives -ENOENT, with no message, if none has that name. */
int jit_module_named(struct jit *jit, const char *name, struct module **module);

/* Gives the functions that one of those modules has now, as an object for the caller to release. */
int jit_snapshot(struct jit *jit, const struct module *module, struct object_file **object);

/* These two make no system call. The second may be a second out of date. */
bool jit_has_dump(const struct jit *jit);
bool jit_is_likely_absent(const struct jit *jit);

/* These read what is new in all files, or in the jitdumps. They fail only for a shortage. */
int jit_update(struct jit *jit);
int jit_update_dumps(struct jit *jit);

/* As proc_get_jitdump_time(). */
int jit_dump_time(struct jit *jit, uint64_t *time);

struct jit_symbol {
	struct module *module;
	GElf_Sym elf;
	const char *name; /* both last until jit_release_names() */
	const char *demangled;
};

/* The rest answer from what has been read, and give -ENOENT with no message if it does not tell. */
int jit_symbol_at(struct jit *jit, uint64_t addr, struct jit_symbol *symbol);
int jit_source_at(struct jit *jit, uint64_t addr, size_t word_size, struct proc_source *source);
int jit_rule_at(struct jit *jit, const struct frame_abi *abi, uint64_t addr,
		union rule_buffer *buffer);

/*
 * Reads from `start` as far as the function at `addr` goes, with its code as it was generated, and
 * zeroes for what lies before it. `start` is at most `addr` + 1. Returns the count.
 */
ssize_t jit_read_code(struct jit *jit, uint64_t addr, uint64_t start, void *buffer, size_t size);

#endif
