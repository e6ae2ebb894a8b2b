/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The functions in which a C library waits, and what each waits for. A stripped library names only
 * those that it exports, so the rest are found by following their jumps and calls. This is a lazy
 * part of the object.
 */
#ifndef OBJECT_LOCK_FUNCTIONS_H
#define OBJECT_LOCK_FUNCTIONS_H

#include "object/object.h"

enum lock_role {
	ROLE_NONE,
	ROLE_MUTEX,
	ROLE_READ,
	ROLE_WRITE,
	ROLE_INTERNAL,
	ROLE_CONDITION,
	ROLE_EVENT,	  /* any other wait that is not for a lock */
	ROLE_ANY_SYSCALL, /* syscall(), through which other runtimes wait on their own futexes */
	ROLE_MUTEX_HELPER /* a function of ROLE_MUTEX calls it, and so may others */
};

struct lock_function {
	uint64_t vaddr;
	uint64_t size;
	enum lock_role role;
};

struct lock_functions {
	enum proc_libc libc;  /* which this object is, or has linked in */
	bool has_old_rwlocks; /* those of glibc before 2.25 */
	VECTOR(struct lock_function) list;
};

/* Fails only for a shortage. */
int object_lock_functions(struct object_file *object, const struct lock_functions **functions);

enum lock_role lock_role_at(const struct lock_functions *functions, uint64_t vaddr);

#endif
