/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * All that the controller knows of one process that it controls, and the steps that act on it.
 * Every handle has a process, with sockets and a mailbox of its own.
 */
#ifndef CONTROL_CONTROLLER_PROCESS_H
#define CONTROL_CONTROLLER_PROCESS_H

#include "control/controller/loader.h"
#include "control/controller/sigtrap.h"
#include "control/controller/vm.h"
#include "control/copier.h"

/*
 * IDLE -> RUNNING at the attach; RUNNING <-> STOPPED at each report and continue; either -> IDLE
 * when the target ends; any -> RELEASED at the detach.
 */
enum phase {
	PHASE_IDLE, /* there is no target yet, or no longer */
	PHASE_RUNNING,
	PHASE_STOPPED, /* the host has been told that all threads are stopped, and has resumed none
			*/
	PHASE_RELEASED
};

/* How the process came under control. */
enum origin {
	ORIGIN_ATTACHING, /* not every thread is known yet */
	ORIGIN_ATTACHED,
	ORIGIN_LAUNCHING, /* it is the host's child, and has yet to exec */
	ORIGIN_LAUNCHED
};

struct traced_process {
	struct controller *controller;
	TAILQ_ENTRY(traced_process) in_controller;
	TAILQ_ENTRY(traced_process) in_touched;
	bool touched;
	bool closed; /* its handle is gone, and it is freed with its last task */
	struct sockets sockets;
	struct mailbox *mailbox;
	struct trap_table traps;

	/* children.c */
	bool is_child;
	bool awaits_claim;
	bool abandoned;
	struct child_files unclaimed; /* the host's ends */

	pid_t pid;
	enum origin origin;
	enum phase phase;
	bool failed; /* we cannot go on, and must release it */
	uint32_t execs;
	int memory_fd; /* /proc/TID/mem, or a negative errno */

	unsigned stops;	  /* the PROC_STOP_* that the client has asked for */
	bool stop_wanted; /* the client has asked for a stop, and none has been reported since */
	struct syscall_set chosen_calls;
	struct readable_pages readable_pages; /* for the recorder; calls.c forgets them */
	uint64_t stack_top;		      /* of the main stack, for the recorder; or 0 */
	struct suspension suspension;
	uint64_t suspended_before_by; /* which is the last that the host knows, for a moment */
	bool has_chosen_signals;
	uint64_t wait_due_ms; /* no parked task's wait expires before this; 0 if none will */

	struct tasks tasks;
	struct loader loader;
	struct notices notices;
	struct sigtrap sigtrap;

	struct vm *vm;			    /* the `own_vm` of this process or of a sharer */
	struct traced_process *next_sharer; /* in a ring */
	struct vm own_vm;
};

static inline bool process_traces_calls(const struct traced_process *p)
{
	return (p->stops & (PROC_STOP_SYSENTRY | PROC_STOP_SYSEXIT)) != 0;
}

static inline bool process_stops_threads_only(const struct traced_process *p)
{
	return (p->stops & PROC_STOP_THREAD_ONLY) != 0;
}

/* Records, for proc_check_breakpoints(), what went wrong while no request could fail for it. */
static inline void report_failure(const struct traced_process *p, enum failure_kind kind,
				  uint64_t addr)
{
	struct failure *failure = &p->mailbox->failures[kind];
	atomic_store(&failure->addr, addr);
	atomic_fetch_add(&failure->count, 1);
}

/* process.c */
struct traced_process *process_create(struct controller *c); /* NULL without memory */

/* Has the main loop call process_advance(). Any change of a task's state does that. */
void process_touch(struct traced_process *p);

/* Releases it, unless that has been done, and ends the connection to its handle. */
void process_close(struct traced_process *p);
void process_close_unclaimed(struct traced_process *p);
void process_destroy(struct traced_process *p);

/* children.c */

/* Makes a process of a child at its first stop. Returns its thread, or NULL after a failure. */
struct task *children_follow(struct task *parent, pid_t pid, bool shares_vm);
void children_abandon(struct task *parent);
void children_serve_claim(struct traced_process *p, const struct request *request);

/* requests.c. Serves one request. Returns false if the host has released the process or is gone. */
bool process_serve_request(struct traced_process *p);

/* registers.c. These use the mailbox. For a thread that is left asleep they give -EDEADLK. */
int registers_get(const struct task *task);
int registers_set(struct task *task, bool pc_chosen);
int regset_get(struct task *task, unsigned type);
int regset_set(struct task *task, unsigned type, size_t size);

/* attach.c */
int process_attach(struct traced_process *p, pid_t pid);
int process_launch(struct traced_process *p, pid_t pid);

/* Stops all tasks. Gives up, and returns false, once the descriptor `give_up` is readable. */
bool process_await_all_stopped(struct traced_process *p, int give_up);

/* The same, and makes sure that one is held, not merely parked, if that can be done. */
void process_hold_a_task(struct traced_process *p, int give_up);

/* release.c */

/* Takes our traps and our share of the semaphores out of the memory. */
void process_clean_up(struct traced_process *p);

/* Cleans up and detaches. `reason` is 0 or PRELEASE_*. Returns 1 if the process stays stopped. */
int process_release(struct traced_process *p, unsigned reason);

/* Gives the tasks that sleep to a record of their own, to be released when they wake. */
void process_release_sleepers(struct traced_process *p);

/* Takes the place of process_advance() for the tasks that a release had to leave asleep. */
void process_release_late(struct traced_process *p);

/* stops.c */

/* Does all that can be done now: resumes the held tasks, or works towards a step or a report. */
void process_advance(struct traced_process *p);

/* Has the unreported events checked again, after the client has ceased to want some. */
void process_recheck_events(struct traced_process *p);

/* reports.c */

/* Returns the first of a held task's events that the client wants to see, as of now. */
enum event_kind task_next_event(const struct task *task);
void task_drop_events(struct task *task);
void task_drop_pending_event(struct task *task);

/* Reports an event of the first TASK_TO_REPORT. Returns false if there is none, or it must wait. */
bool process_report_next(struct traced_process *p);

/* Reports an EVENT_REQUESTED, unless the host's tables are about to change or no thread is left. */
void process_report_request(struct traced_process *p);

/* resume.c */
bool task_is_suspended(const struct task *task);
uint64_t task_resumed_up_to(const struct task *task); /* the last event that a resume has undone */

/* Finds a request's thread. Fails with -EINPROGRESS unless the host knows that it is suspended. */
int process_find_suspended(struct traced_process *p, const struct request *request,
			   struct task **result);
int process_resume(struct traced_process *p, const struct request *request);

/* A thread has exited. If the client holds all that are left, it would wait in vain. */
void process_stop_if_none_resumed(struct traced_process *p);

/* signals.c */
void signals_choose(struct task *task, int signal);
void signals_choose_info(struct task *task, const siginfo_t *info);

/* Acts on those choices, for the threads that have been resumed or for all. */
void signals_send_chosen(struct traced_process *p, bool to_all);

/* A task has stopped for a signal. Returns whether that is a chosen one, and so no event. */
bool signals_on_arrival(struct task *task);
void signals_on_report(struct task *task);
void signals_on_run(struct task *task);

/* client_step.c */
void client_step_ask(struct task *task, uint64_t events_seen);
bool client_step_is_due(const struct task *task);
void client_step_finish(struct task *task); /* if one is due */

/* Returns the chosen signals that are to come before a step's instruction. */
uint64_t client_step_signals(const struct task *task);

/* Whether a step is due that takes client_step_run(), and not just a resume. */
bool client_step_needs_controller(const struct task *task);
void client_step_run(struct task *task);

/* step.c. The first two return false if the processor has to run the instruction. */
bool step_by_emulation(struct traced_process *p, struct task *task);
bool step_in_place(struct traced_process *p, struct task *task);
void step_over_finish(struct task *task);

/* Lifts the trap, and waits until the step has ended or is called off. No task may be running. */
void step_with_trap_lifted(struct traced_process *p, struct task *task);

/* step_aside.c. Other tasks may be running. */
bool step_may_go_aside(const struct task *task);
bool step_aside_is_free(
	const struct traced_process *p); /* one task at a time can take such a step */
void step_aside_start(struct task *task);
void step_aside_end(const struct task *task);

/* real_step.c */
void real_step_start(struct task *task, const struct displacement *copy); /* or NULL */

/* At each stop of such a task, before it is looked at and afterwards. */
void real_step_fix_regs(struct task *task);
void real_step_on_status(struct task *task);

/* Takes all traces of the step out of a task that is stopped. */
void real_step_cancel(struct task *task);

/* traps.c. A task has stopped for a SIGTRAP. Returns true if we alone caused it. */
bool trap_on_signal(struct traced_process *p, struct task *task);

/* calls.c */
void call_on_stop(struct traced_process *p, struct task *task,
		  const struct __ptrace_syscall_info *info);
void call_report_held_entry(struct task *task);
void call_announce_exec(struct task *task); /* to the watcher, if that is due */

/* waits.c */
void wait_on_entry(struct task *task);
void wait_on_resume(struct task *task);
void wait_on_park(const struct task *task);
bool wait_on_exit(struct task *task); /* after an EINTR; returns whether the call starts again */
void wait_on_unwatched_stop(struct task *task);
void wait_on_detach(struct task *task);
bool wait_would_be_late(const struct task *task);

void waits_wake_expired(struct traced_process *p, uint64_t now);

/* family.c: forks, execs and exits */
struct task *family_on_new_task(struct traced_process *p, pid_t tid, struct task *parent);
void family_on_clone(struct traced_process *p, struct task *parent, bool vfork);
void family_on_exec(struct traced_process *p, pid_t tid);
void family_on_exiting(struct task *task);
void family_let_exit(struct task *task);
void family_on_exit(struct traced_process *p, pid_t tid, int status);
void family_release_vfork_children(struct traced_process *p);
void family_restore_traps(struct traced_process *p);

/* inject_syscall.c. Has a held task make a call. Returns whether it was made and returned 0. */
bool inject_syscall(struct traced_process *p, struct task *task, const struct proc_syscall *call);

/* A task has stopped during such a call: for `signal`, or with 0 for a ptrace event. */
void inject_on_stop(struct task *task, int signal);

#endif
