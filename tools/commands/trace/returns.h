/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Matches returns with calls. A call has returned when its thread reaches the return address with
 * the expected stack pointer. The stack itself is never changed.
 *
 * A thread can also reach that address after longjmp() or an exception has abandoned the call. So
 * those are watched too, and when one lands, the calls that it skipped are forgotten.
 */
#ifndef TOOLS_COMMANDS_TRACE_RETURNS_H
#define TOOLS_COMMANDS_TRACE_RETURNS_H

#include "commands/trace/probe_points.h"

struct returns {
	struct probe_points *points;
	const struct proc_processor *processor;
	void *threads; /* a tree, by tid */
};

/* A thread that has stopped at a breakpoint. */
struct hit {
	pid_t tid;
	uint64_t sp;
	struct probe_point *point;
};

/* Forgets all calls. Their points must be forgotten too. */
void returns_clear(struct returns *returns);

/* Sets breakpoints on an object's setjmp(), longjmp() and exception unwinder. */
void returns_watch_jumps(struct returns *returns, const struct proc_object *object);

/* At a function's entry, records the call and sets a breakpoint at its return address. */
void returns_record_call(struct returns *returns, const struct hit *hit,
			 const struct action *action);

/* Call this before a hit's actions. Visits the calls that return there; tail calls give several. */
typedef void return_f(void *arg, struct probe *probe, bool at_resolver);
void returns_before_actions(struct returns *returns, const struct hit *hit, return_f *visit,
			    void *arg);

/* Call this after a hit's actions. Records a call of setjmp(), longjmp() or the unwinder. */
void returns_after_actions(struct returns *returns, const struct hit *hit);

#endif
