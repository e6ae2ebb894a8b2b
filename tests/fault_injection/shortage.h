/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Makes the test's own process run short. It replaces the C library's allocator and its calls that
 * map or open, so it reaches into libc, libelf, libdeflate, liblzma and zlib too, on every thread.
 * Under ASan, the sanitizer's own strdup() and the like get past it.
 */
#ifndef TESTS_FAULT_INJECTION_SHORTAGE_H
#define TESTS_FAULT_INJECTION_SHORTAGE_H

#include <stdbool.h>

enum shortage_kind {
	ONE_ALLOCATION,	  /* a block, a mapping, a thread or a process */
	ALL_ALLOCATIONS,  /* that one, and every one after it */
	ONE_OPEN,	  /* a call that makes a descriptor */
	DESCRIPTOR_LIMIT, /* the kernel's own, which the controller process inherits */
	SHORTAGE_KINDS
};

/* Lets `granted` requests through, or that many descriptors be open at once, and then refuses. */
void shortage_begin(enum shortage_kind kind, long granted);

/* Whether a request was refused. The kernel does not say, so a limit is told by `granted`. */
bool shortage_end(void);

/* Prints the stack of the first request that was refused. */
void shortage_show_refusal(void);

/* What the process holds, in units that only serve to compare. */
long shortage_heap_held(void);
long shortage_pages_held(void);

#endif
