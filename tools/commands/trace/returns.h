/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Calls that have yet to return. A return is a thread's arrival at a call's return address, with
 * the stack pointer that the call left; the stack itself is never changed.
 *
 * A thread can also get there after longjmp() or an exception has abandoned the call. So those are
 * watched too, and where they land, the calls that they skipped are forgotten.
 */
#ifndef TOOLS_COMMANDS_TRACE_RETURNS_H
#define TOOLS_COMMANDS_TRACE_RETURNS_H

#include "commands/trace/probe_points.h"

struct returns {
	struct points *points;
	const struct proc_processor *processor;
	void *threads; /* a tree, by tid */
};

/* A thread at a point. */
struct hit {
	pid_t tid;
	uint64_t sp;
	struct point *point;
};

/* Forgets all calls. Their points must be forgotten too. */
void returns_clear(struct returns *returns);

/* Watches an object's ways of abandoning calls. */
void returns_watch(struct returns *returns, const struct proc_object *object);

/* At a function's entry, notes the call for an action. */
void returns_expect(struct returns *returns, const struct hit *hit, const struct action *action);

/* Comes first at every hit. Visits the calls that end there: after tail calls, more than one. */
typedef void return_f(void *arg, struct probe *probe, bool at_resolver);
void returns_arrive(struct returns *returns, const struct hit *hit, return_f *visit, void *arg);

/* Comes last at every hit. */
void returns_depart(struct returns *returns, const struct hit *hit);

#endif
