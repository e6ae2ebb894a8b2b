/* SPDX-License-Identifier: BSD-2-Clause */
/* An inferior is gdb's word for a process that it debugs. This is what the server keeps of one. */
#ifndef TOOLS_COMMANDS_GDBSERVER_INFERIOR_H
#define TOOLS_COMMANDS_GDBSERVER_INFERIOR_H

#include "commands/gdbserver/breakpoint_table.h"
#include "commands/gdbserver/calls.h"
#include "commands/gdbserver/held_signals.h"

/* The registers of its program's processor, by number. The general ones come first. */
struct register_list {
	struct proc_register *items;
	size_t count;
	unsigned general_count;
};

struct thread_list {
	pid_t *tids;
	size_t count;
};

/* How gdb has asked it to run. */
struct run {
	bool all_threads;
	size_t threads_named; /* by actions of their own */
	pid_t tid;	      /* the one that steps or runs alone, or else any or 0 */
	bool step;

	/* A step is repeated for as long as it ends in this range. */
	uint64_t range_start;
	uint64_t range_end;
};

struct syscall_filter {
	bool on;
	bool all;
	bool chosen[PROC_MAX_SYSCALLS];
};

struct inferior {
	struct proc_handle *handle;
	pid_t pid;
	bool attached; /* we did not start it, or its ancestor */

	struct proc_processor processor;
	struct register_list registers;
	struct thread_list threads;
	struct breakpoint_table breakpoints;
	struct syscall_filter syscalls;

	struct run run;
	bool running;
	struct proc_event event; /* the last that the library gave */
	struct held_signals signals;
	struct calls calls;

	/* An event that came while it was being stopped for another process's. */
	bool has_deferred;
	struct proc_event deferred;

	struct inferior *next;
};

/* Takes a new handle, and waits for its first stop. On failure it complains, and returns NULL. */
struct inferior *inferior_create(struct proc_handle *handle, bool attached);

/* Forgets the deferred event, and detaches from its child with a reason of proc_detach(). */
void inferior_drop_deferred(struct inferior *inferior, int reason);

/* Detaches with a reason of proc_detach(). Returns false, and complains, if that went wrong. */
bool inferior_destroy(struct inferior *inferior, int reason);

/* Waits for the next event, which becomes `inferior->event`. Returns as proc_wait_event() does. */
int inferior_wait(struct inferior *inferior, int timeout_ms);

/* Looks at the program that it has begun to run. */
void inferior_note_exec(struct inferior *inferior);

/*
 * A process can be killed at a stop. gdb hears of that only when it resumes a thread, so until then
 * the process keeps the threads that it had.
 */
bool inferior_has_ended(const struct inferior *inferior);
bool inferior_has_thread(const struct inferior *inferior, pid_t tid);

/* Renews `inferior->threads`. */
void inferior_list_threads(struct inferior *inferior);

/* Gives the thread of the last event if it is still there, or else another. */
pid_t inferior_any_thread(const struct inferior *inferior);

static inline size_t inferior_word_size(const struct inferior *inferior)
{
	return inferior->processor.elf_class == ELFCLASS64 ? sizeof(uint64_t) : sizeof(uint32_t);
}

/* Gives the path of the file that the kernel ran. Returns false with errno set on failure. */
bool inferior_exec_path(const struct inferior *inferior, char path[PATH_MAX]);

#endif
