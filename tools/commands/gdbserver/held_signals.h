/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The signals of one process that gdb has been told of, and has yet to pass or discard. The library
 * delivers a signal unless it is told otherwise, and gdb means to discard it unless it names it.
 */
#ifndef TOOLS_COMMANDS_GDBSERVER_HELD_SIGNALS_H
#define TOOLS_COMMANDS_GDBSERVER_HELD_SIGNALS_H

#include "commands/gdbserver/signals.h"
#include "common/tool.h"

#include <signal.h>

struct held_signal {
	pid_t tid;
	int signal; /* 0 if the thread has stopped for another reason */
	siginfo_t info;
	bool info_written; /* by gdb, which puts it back after it has called a function */
	struct held_signal *next;
};

/* Start with all zeroes. */
struct held_signals {
	struct held_signal *first;
};

/* Returns NULL if the thread has none. */
struct held_signal *held_signals_find(const struct held_signals *signals, pid_t tid);

/* Returns the thread's, which is empty if it had none. */
struct held_signal *held_signals_add(struct held_signals *signals, pid_t tid);

/* Returns the signal that gdb's number means for the thread, or -1. gdb may not know its own. */
int held_signals_translate(const struct held_signals *signals, pid_t tid, gdb_signal number);

/* Tells the library what the thread is to get, which may be 0, and forgets what it held. */
void held_signals_release(struct held_signals *signals, struct proc_handle *handle, pid_t tid,
			  int signal);

/* Forgets them all. */
void held_signals_clear(struct held_signals *signals);

#endif
