/* SPDX-License-Identifier: BSD-2-Clause */
/* How a processor's code reaches one thread's registers, by the sets of ptrace and core files. */
#ifndef ARCH_REGSET_ACCESS_H
#define ARCH_REGSET_ACCESS_H

#include <sys/types.h>

#include "base/error.h"

/* The calls return as proc_get_regset() and proc_set_regset() do, or a negative errno. */
struct regset_access {
	ssize_t (*get)(const struct regset_access *access, unsigned type, void *buffer,
		       size_t size);
	int (*set)(const struct regset_access *access, unsigned type, const void *buffer,
		   size_t size);
	void *owner;
	pid_t tid;
};

/* A thread that has jumped to code of the other word size has sets of other sizes. */
static inline int regset_get_exactly(const struct regset_access *access, unsigned type,
				     void *buffer, size_t size)
{
	ssize_t actual = access->get(access, type, buffer, size);
	if (actual < 0)
		return (int)actual;
	return (size_t)actual == size
		       ? 0
		       : fail(ENOTSUP, "the thread's registers are not of its program's word size");
}

#endif
