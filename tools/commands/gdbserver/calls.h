/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The functions that gdb calls in a process, as for `print f()`. The protocol has no request for
 * that. gdb changes a thread's registers, has the function return to a breakpoint on the stack,
 * and then puts the registers back. If gdb were gone by then, the process would crash. So we too
 * keep the registers from before gdb's changes, and can end a call in its place.
 */
#ifndef TOOLS_COMMANDS_GDBSERVER_CALLS_H
#define TOOLS_COMMANDS_GDBSERVER_CALLS_H

#include "commands/gdbserver/signals.h"
#include "common/tool.h"

struct inferior;

/* Start with all zeroes. */
struct calls {
	struct saved_thread *newest;
};

/* These go around each of gdb's writes to a thread's registers. */
void calls_before_write(struct inferior *inferior, pid_t tid);
void calls_after_write(struct inferior *inferior, pid_t tid);

/* Each changed thread of `inferior->run` now either begins a call, or stays changed. */
void calls_before_resume(struct inferior *inferior);

/* Returns a thread of a stopped process that is in a call, or 0. */
pid_t calls_find_caller(const struct inferior *inferior);

/*
 * For when gdb has gone. Undoes its changes to registers that no thread has run with, and runs the
 * process until all calls have returned. To cut one short could leave a lock held, so that is done
 * only at a fault that would kill the process. A thread gets the signal that it had stopped for
 * before its call, unless that is one of the `discarded`.
 */
void calls_finish(struct inferior *inferior, const bool discarded[GDB_SIGNALS]);

/* Forgets them all. */
void calls_clear(struct calls *calls);

#endif
