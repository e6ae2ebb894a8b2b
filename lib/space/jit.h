/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The names of code that a JIT compiler has generated, from the perf map that it writes:
 * /tmp/perf-PID.map in the process's own root. A JIT reuses addresses, so each public call first
 * reads the lines that were added since the last. A space owns one jit, which has its own lock.
 */
#ifndef SPACE_JIT_H
#define SPACE_JIT_H

#include "space/layout.h"
#include "target/target.h"

struct jit;

/* `target` must outlast it. */
int jit_create(struct target *target, struct jit **jit);

/* Leaks the memory in a forked child, if another thread was using it at the fork. */
void jit_destroy(struct jit *jit);

/* Opens the map if there is executable memory outside all modules. Fails only for a shortage. */
int jit_open_map(struct jit *jit, const struct layout *layout);

/* Forgets all lines so far, after an exec. */
int jit_reset(struct jit *jit);

/* Forgets all that was read, and closes the files. The names that were lent stay. */
int jit_close_files(struct jit *jit);

/* Frees the names that were lent to clients. */
int jit_release_names(struct jit *jit);

/* Gives the module that stands for the map, which has no object; -ENOENT if there is no map. */
int jit_module(struct jit *jit, struct module **module);

struct jit_symbol {
	struct module *module;
	GElf_Sym elf;
	const char *name; /* both last until jit_release_names() */
	const char *demangled;
};

/* Whether there was no map less than a second ago. It makes no system call. */
bool jit_is_likely_absent(const struct jit *jit);

/* Reads the map's new lines. Gives -ENOENT, with no message, if there is no map. */
int jit_update(struct jit *jit);

/* Gives -ENOENT, with no sentence, if no line that has been read covers `addr`. */
int jit_symbol_at(struct jit *jit, uint64_t addr, struct jit_symbol *symbol);

/* Gives all lines that no later one has replaced, as one object, which the caller releases. */
int jit_snapshot(struct jit *jit, struct object_file **object);

#endif
