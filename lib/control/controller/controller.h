/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The controller process, which is the only caller of ptrace. It has one thread, and so no locks,
 * and no C library. docs/control.md gives the reasons. Every file of this folder includes this one.
 *
 * The main loop (controller.c) waits for requests from the host and for wait statuses. A status is
 * first only recorded in its task (events.c). process_advance() then decides: it resumes the tasks,
 * or stops them all in order to step one or to report an event to the host.
 *
 *   process.h, task.h     the records of a traced process and of its threads
 *   requests.c, stops.c   what the host asks for, and what the tasks do next
 *   reports.c, resume.c   telling the host of an event, and the threads that it then holds
 *   recorder.h            writing events to the ring of a trace instead
 *   signals.c             the signal with which the client resumes a thread
 *   client_step.c         single steps for the client; watchpoints.h has its watchpoints
 *   real_step.c           running one instruction; step_aside.c runs a copy of it
 *   attach.c, release.c   taking a process and letting it go; family.c follows clones and execs
 *   children.c, vm.h      giving a child a handle, and the memory that two handles can share
 *   breakpoints.h         setting breakpoints; traps.c handles a hit, and step.c gets past it
 *   copies.h, remaps.c    traps in code that the target has copied, or has mapped twice
 *   calls.c, waits.c      stops at system calls, and hiding our interrupts from them
 *   loader.c, notices.c   noticing new code, and having the host scan it
 *   sigtrap.h             keeping the target's own handling of SIGTRAP intact
 *   tracee.h, procfs.h    the target's memory and /proc files; system.h stands in for libc
 */
#ifndef CONTROL_CONTROLLER_CONTROLLER_H
#define CONTROL_CONTROLLER_CONTROLLER_H

#include "control/controller/process.h"
#include "control/controller/procfs.h"
#include "control/controller/recorder.h"
#include "control/controller/spin.h"
#include "control/controller/system.h"

#define TRACE_OPTIONS                                                                              \
	(PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK |  \
	 PTRACE_O_TRACEVFORKDONE | PTRACE_O_TRACEEXEC | PTRACE_O_TRACEEXIT)

/* The signal of a system-call stop. */
#define SYSCALL_STOP (SIGTRAP | 0x80)

/* How often to poll for what sends no signal, such as a thread that vanished or a stopped host. */
#define TICK_MS 50

TAILQ_HEAD(process_list, traced_process);

/* What does not belong to any one traced process. */
struct controller {
	pid_t host;
	int host_pidfd;
	int signal_fd; /* for SIGCHLD */
	int epoll_fd;
	struct spin spin;
	size_t page_size;
	struct recorder recorder;
	struct task_table task_table;
	struct process_list processes;	 /* the first target, and the children that we follow */
	struct process_list touched;	 /* those for which something may have to be done */
	struct traced_process *stopping; /* the last to interrupt a task; or NULL */
	pid_t last_taken;		 /* the task that stopped last, or 0 */
	unsigned streak;		 /* of its stops since the descriptors were looked at */
	size_t handles;			 /* that the host has open; we exit with the last */
	uint64_t due_ms;		 /* no process has a timer that expires before this; or 0 */
	uint64_t sweep_due_ms; /* a status may have been left until then (events.c); or 0 */
};

#define FOR_EACH_PROCESS(p, c)                                                                     \
	for (struct traced_process * (p) = TAILQ_FIRST(&(c)->processes); (p) != NULL;              \
	     (p) = TAILQ_NEXT(p, in_controller))

_Noreturn void controller_run(const struct controller_setup *setup);

/* Has the main loop serve a process's sockets, or cease to. */
int controller_listen(struct traced_process *p);
void controller_stop_listening(const struct traced_process *p);

/* Takes and records one wait status of `tid`, or of any task for -1. Returns false without one. */
bool events_take(struct controller *c, pid_t tid, int wait_flags);

/* Takes statuses after a SIGCHLD. */
void events_on_sigchld(struct controller *c);

/* Takes the first stop of a task that `p` has made. A `parent` may follow it as a child. */
void events_take_first(struct traced_process *p, pid_t tid, struct task *parent);

/* Takes all the statuses that there are. */
void events_drain(struct controller *c);

/* Takes statuses until the process has ended. */
void events_await_end(struct traced_process *p);

#endif
