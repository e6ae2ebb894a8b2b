/* SPDX-License-Identifier: BSD-2-Clause */
/* What the tests of core files share. */
#ifndef TESTS_TARGET_CORE_CHECKS_H
#define TESTS_TARGET_CORE_CHECKS_H

#include "support/cores.h"
#include "support/support.h"

/* `sysroot` may be NULL. Debug files are also looked for in ./debug. */
struct proc_handle *open_core(const char *path, const char *sysroot);

struct proc_core_info info_of(struct proc_handle *handle);

/* Returns the string at `addr`, or NULL if it cannot be read. */
char *string_at(struct proc_handle *handle, uint64_t addr);

/* Returns the names of a thread's frames, innermost first, each followed by a space. */
char *stack_names(struct proc_handle *handle, pid_t tid);

/* Requires the names, the memory and the stacks that a whole core of crash.c has. */
void require_whole_crash(struct proc_handle *handle, const struct crash *crash);

/* Requires that the frames of every thread are eu-stack's. */
void require_stacks_of_eu_stack(struct proc_handle *handle, const char *path, const char *program);

/* Returns where the data of a 64-bit core's first note of that type lies in the file. */
size_t note_offset(const char *path, uint32_t type);

void patch_file(const char *path, size_t offset, const void *bytes, size_t size);

#endif
