/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The signals that end a trace, read from a descriptor. A command that we started must get such a
 * signal exactly once, whether it was sent to us alone or to our whole process group.
 */
#ifndef TOOLS_COMMON_INTERRUPTS_H
#define TOOLS_COMMON_INTERRUPTS_H

#include "common/tool.h"

#include <signal.h>

struct interrupts {
	int fd;
	sigset_t watched;
	sigset_t received;
	sigset_t old_mask;
	sighandler_t old_child_handler;
	int64_t seen_at[NSIG]; /* when the command last got each signal, in milliseconds */
	int to_forward;	       /* a signal that we got, and have not seen the command get */
	int64_t received_at;
};

/* Blocks the signals, and SIGPIPE. Returns -1 with errno on failure. */
int interrupts_init(struct interrupts *interrupts);

/* A proc_child_func: gives the command the signal state that we were given. */
void interrupts_restore(void *arg);

/* Reads the signal that `fd` has ready, if any. */
void interrupts_read(struct interrupts *interrupts);

/* Whether that signal has been read; 0 stands for any. */
bool interrupts_has_received(const struct interrupts *interrupts, int signal);

/* Notes that a signal was delivered to the command. */
void interrupts_note_delivery(struct interrupts *interrupts, int signal);

/* Returns until when, by now_ms(), to wait for the command to get our last signal too. */
int64_t interrupts_watch_until(const struct interrupts *interrupts);

/* Sends the last signal to the command, unless it has got it. */
void interrupts_forward(struct interrupts *interrupts, pid_t command);

#endif
