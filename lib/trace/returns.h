/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Matches returns with calls. The stack itself is never changed.
 *
 * A function's return instructions are points, and a call has returned when one is reached with the
 * stack as it was at the entry. A call that longjmp() or an exception abandons never gets there.
 *
 * After a tail call, or in a function that cannot be decoded, the call has "left" the code that we
 * know. Then its return address becomes a point, and it has returned when its thread gets there
 * with the expected stack pointer. An abandoned call can seem to, which jumps.h prevents.
 */
#ifndef TRACE_RETURNS_H
#define TRACE_RETURNS_H

#include "trace/points.h"

struct trace_thread;

/* The record of a point. */
struct hit {
	struct trace_process *process;
	struct point *point;
	const struct raw_record *raw;
};

/* Gives 0 for a value that could not be read. */
static inline uint64_t hit_value(const struct hit *hit, enum call_value which)
{
	uint8_t fetch = hit->point->call_fetches[which];
	return raw_has_value(hit->raw, fetch) ? hit->raw->values[fetch] : 0;
}

struct call {
	uint64_t return_sp;
	uint64_t return_addr;
	uint64_t entry_addr;
	uint64_t serial;  /* orders those of a thread that have left */
	uint64_t entry[]; /* its raw record, without the items */
};

/* The calls of a thread that have left, oldest first. With coroutines, they are on several stacks.
 */
struct open_calls {
	VECTOR(struct call *) left;
	uint64_t serial;
};

/* Stack pointers that are closer than this are assumed to be on the same stack. */
#define SAME_STACK_DISTANCE (64 * KIB)

void open_calls_deinit(struct open_calls *calls);
void open_calls_forget(struct open_calls *calls, size_t index);

/* Describes where a program has the values of `enum call_value`. */
int returns_find_operands(struct trace_process *process);

/* These add the points that it takes to see the code at `entry` return. */
int returns_watch_function(struct trace_process *process, struct point *entry, bool with_stack);
int returns_watch_resolver(struct trace_process *process, struct point *entry);

/* Makes a point of an address that a held thread is about to reach. -ENOENT if it is in no object.
 */
int returns_await(struct trace_process *process, uint64_t addr, enum role role,
		  uint32_t plan_flags);

/* Call the first before a hit's actions, and the second after them. They give the returns. */
int returns_on_arrival(const struct hit *hit, struct trace_thread *thread);
int returns_on_hit(const struct hit *hit);

/* The thread that forks returns in the child too. */
int returns_inherit(struct trace_process *child, const struct trace_process *parent, pid_t tid);
void returns_clear(struct trace_process *process);

#endif
