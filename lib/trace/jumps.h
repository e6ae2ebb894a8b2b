/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Watches longjmp() and exceptions. When one lands, the calls that it has skipped are forgotten, so
 * that a later arrival at their return address is not taken for a return (returns.h).
 */
#ifndef TRACE_JUMPS_H
#define TRACE_JUMPS_H

#include "trace/returns.h"

struct setjmp_call {
	uint64_t return_addr;
	uint64_t return_sp;
	uint64_t serial; /* of the thread's last call to leave before it */
};

struct jumps {
	VECTOR(struct setjmp_call) setjmps; /* the latest for each place */

	/* A longjmp() that has not been seen to land, if `jump_sp` is not 0 */
	uint64_t jump_sp;
	uint64_t jump_serial;

	/* An exception in flight, if `landing_pad` is not 0 */
	uint64_t landing_pad;
	uint64_t throw_sp;
};

/* Adds points on setjmp(), longjmp() and the unwinder, in a process that has need of them. */
int jumps_watch(struct trace_process *process);

/* Call the first before a hit's actions, and the second after them. The first gives returns. */
int jumps_on_arrival(const struct hit *hit);
int jumps_on_hit(const struct hit *hit);

/* A child may jump to a setjmp() from before its fork. */
int jumps_inherit(struct jumps *child, const struct jumps *parent);

#endif
