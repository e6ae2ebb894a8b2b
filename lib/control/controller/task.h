/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A task is a traced thread of the target, or another process that shares the target's memory and
 * so meets its traps. Its process owns it. Here a "call" is a system call, and a "notice" asks the
 * host's watcher thread to scan the mappings again (notices.c); unlike an event, the client never
 * sees one.
 *
 * A process keeps its tasks in one list for each state, so whatever acts on a state never looks at
 * the tasks in the others. A task does not move in memory, but any events_take() may free it:
 * find it again by its id afterwards.
 */
#ifndef CONTROL_CONTROLLER_TASK_H
#define CONTROL_CONTROLLER_TASK_H

#include <sys/queue.h>

#include "arch/debug_regs.h"
#include "arch/displace.h"
#include "arch/trap.h"
#include "control/controller/syscall_policy.h"
#include "control/protocol.h"

struct traced_process;

/*
 *   RUNNING, PARKED         -> STOPPING            task_interrupt()
 *   any                     -> STOPPED             a wait status of a stop (events.c)
 *   STOPPED                 -> AWAITING_HOST       notices_raise(); back at the host's reply
 *   STOPPED                 -> any state below it  as stops.c decides
 *   TO_*, *_DUE             -> STOPPED             once that is done, or no longer wanted
 *   SUSPENDED               -> STOPPED             the client resumes it (resume.c)
 *   READY                   -> RUNNING, PARKED     task_resume()
 *   any                     -> EXITING             PTRACE_EVENT_EXIT
 *
 * A task that is resumed inside a call with PTRACE_SYSCALL will stop at the call's exit, before it
 * runs an instruction. So it is "parked": it counts as stopped, and needs no interrupt, which could
 * end a timed wait with EINTR (waits.c). The parent of a vfork is parked too.
 *
 * To step a task or inject a call, the controller runs it from any held state.
 */
enum task_state {
	TASK_RUNNING,
	TASK_STOPPING, /* interrupted by us, and yet to stop */
	TASK_PARKED,   /* asleep in a call, at whose exit it will stop */
	TASK_EXITING,

	/* The rest are "held": in a ptrace stop. The TO_* ones wait until no task runs. */
	TASK_STOPPED,	    /* what it needs has yet to be decided */
	TASK_AWAITING_HOST, /* until the host has answered `awaited_notice` */
	TASK_SUSPENDED,	    /* until the client resumes it */
	TASK_ASIDE_DUE,	    /* it is to single-step a copy of the instruction under a breakpoint */
	TASK_TO_STEP,	    /* it must single-step over a breakpoint; emulation will not do */
	TASK_TO_DETACH,	    /* it is a ROLE_VFORK_LEAVING */
	TASK_TO_REPORT,	    /* it has an event that the client wants */
	TASK_STEP_DUE,	    /* the client wants it to run one instruction */
	TASK_READY,	    /* it needs only to be resumed */
	TASK_STATES
};

/* The client hears of threads only. The others are stepped over breakpoints unseen. */
enum task_role {
	ROLE_THREAD,
	ROLE_SHARES_VM,	   /* a child made with CLONE_VM */
	ROLE_VFORK_CHILD,  /* the same, whose parent sleeps until it execs or exits */
	ROLE_VFORK_LEAVING /* a vfork child at the entry of its exec or PTRACE_TRACEME */
};

/* The kind of ptrace stop in which a task was last held. */
enum stop_kind {
	STOP_OTHER,
	STOP_IN_CALL, /* for a fork, a clone or the end of a vfork */
	STOP_EXIT,
	STOP_EVENT,   /* PTRACE_EVENT_STOP, the only one that allows PTRACE_LISTEN */
	STOP_OUR_TRAP /* for a SIGTRAP from a breakpoint or a step of ours */
};

/* Where a thread is. The stack pointer tells a return to a pc from a recursive arrival at it. */
struct place {
	uint64_t pc;
	uint64_t sp;
};

/* NONE -> NEEDED once a hit is dealt with -> RUNNING -> NONE, or NEEDED if called off */
enum step_state {
	STEP_OVER_NONE,
	STEP_OVER_NEEDED, /* it has yet to get past the breakpoint at its pc */
	STEP_OVER_RUNNING /* the processor is running one instruction for us */
};

/* An instruction that the processor is running for us (real_step.c). */
struct real_step {
	bool has_trap;
	bool uses_copy; /* step_aside.c */
	bool at_copy;	/* the registers in the kernel are those for the copy */
	struct displacement displacement;
	struct regs regs_before;
	uint64_t own_mask;
	uint64_t step_mask;
	siginfo_t put_off; /* a SIGTRAP that the program has blocked, to be sent again */
};

struct step_over {
	enum step_state state;
	enum step_kind kind; /* how to single-step it; STEP_DONE until that is known */
	bool needs_lift;     /* a copy of the instruction will not do */
	struct real_step real;
	struct place ended_at;	     /* where its last step ended */
	struct place interrupted_at; /* a signal cut a step short; the next hit here is a repeat */
	struct place retried_at;     /* it was rewound once to an unknown trap here (traps.c) */
};

/* A single step that the client has asked for (client_step.c). */
struct client_step {
	uint64_t asked_at;    /* the number of the last event that the host had taken; or 0 */
	bool took_breakpoint; /* the one at its pc has been dealt with, if there is one */
	bool finished;	      /* and yet to be reported */
};

/*
 * What the client does with a thread's signals (signals.c). One that is `reported` can be kept or
 * discarded. Any other is first `to_send`, then among those `sent`, and at last `has_arrived`.
 */
struct signal_choice {
	int reported;	      /* the signal for which it is stopped, or 0 */
	uint64_t reported_by; /* the number of that event */
	int to_send;
	uint64_t sent;
	bool has_arrived; /* it is stopped for one of those */
	siginfo_t info;	  /* for the chosen signal, if that is its si_signo */
};

/* Numbers of events, by which resume.c knows whether the client holds a thread or a process. */
struct suspension {
	uint64_t by;
	uint64_t undone; /* a resume has undone those up to this one */
};

/*
 *   NONE, RESTARTING   -> WATCHED, TRACED   at a call's entry
 *   WATCHED            -> TRACED            if the client asks for stops at calls
 *   WATCHED, TRACED    -> NONE              at the call's exit
 *   TRACED             -> RESTARTING        at its exit, if our interrupt has cut it short
 *   RESTARTING         -> NONE              at a signal, as the handler runs before the restart
 *   EXECED             -> NONE              at the exec's exit
 */
enum call_state {
	CALL_NONE,	 /* it is in no call that we saw begin */
	CALL_WATCHED,	 /* in one whose entry only sigtrap.c or loader.c wanted to see */
	CALL_TRACED,	 /* in one whose exit matters too */
	CALL_RESTARTING, /* we interrupted its call, so its next entry is not a new call */
	CALL_EXECED	 /* in an exec that has replaced the program */
};

struct task_call {
	enum call_state state;
	struct proc_syscall syscall; /* the last one that it began */
	struct proc_syscall_id id;
	enum mapping_call mapping; /* whether that call maps or unmaps a file */
	bool entry_reported;
	bool exec_unannounced; /* the watcher has yet to get its notice */
	bool stop_at_next;     /* stop at its next call, even if the client does not want to */
	bool interrupted;      /* an interrupt of ours may have cut the call short */
	bool loading;	       /* the loader is mapping a library, so follow its next calls */
};

/*
 * A blocking call, such as epoll_wait(), that fails with EINTR if its thread is stopped (waits.c).
 */
struct wait {
	enum wait_kind kind;
	struct place place;
	struct time_limit limit; /* of a WAIT_LIMITED */
	uint64_t began_ms;	 /* by clock_ms(); 0 while it is held at its entry */
	uint64_t late_ms;	 /* restarts have pushed its timeout back by this much */
	bool restarting;
	bool leave_asleep; /* park it when the process stops, rather than interrupt it */
};

/* Whether a task is making a system call of ours, and how it last stopped (inject_syscall.c). */
enum injection_state {
	INJECT_NONE,
	INJECT_UNDER_WAY,  /* it has not stopped, or only for an interrupt or job control */
	INJECT_AT_SIGSTOP, /* for a SIGSTOP, which must be delivered afterwards */
	INJECT_AT_CALL,	   /* at the call's entry or exit */
	INJECT_FAULTED	   /* for another signal, so the call has failed */
};

/* The child of a fork that is an event (children.c). */
struct fork {
	pid_t pid;
	uint64_t time;
	int error;			  /* why it could not be followed */
	struct traced_process *unclaimed; /* or NULL */
};

struct task {
	struct traced_process *process;
	pid_t tid;
	enum task_role role;
	enum task_state state; /* change it by task_set_state() only */
	TAILQ_ENTRY(task) in_process;
	TAILQ_ENTRY(task) in_state;
	struct task *next; /* in its bucket of the table, or among the unused records */

	/* As of its last stop */
	enum stop_kind stop;
	enum event_kind pending_event; /* not yet reported */
	enum event_kind hold;	       /* an event that a trace must have first; or none */
	int signal;		       /* to deliver when it resumes */
	bool at_loader_hook;	       /* and that is not yet reported */
	struct watchpoint watch_hits[DEBUG_REG_COUNT]; /* nor are these */
	uint64_t mask;				       /* its blocked signals */
	struct regs regs;
	bool regs_changed; /* they must be stored before it runs */
	bool is_leaving;   /* it is a thread other than the leader, and its end is sure to follow */
	bool job_stopped;  /* by SIGSTOP or its like, until SIGCONT */
	int delivered;	   /* the signal with which it was last resumed, or 0 */
	uint64_t duplicate_pc;	 /* of a hit in a second mapping of the code (remaps.c); or 0 */
	uint64_t awaited_notice; /* the number of the last notice that it raised, or 0 */

	struct suspension suspension;
	struct client_step client_step;
	struct signal_choice choice;

	struct debug_regs debug_regs;
	struct step_over step;
	struct task_call call;
	struct wait wait;
	unsigned calls_to_follow; /* stop at this many more calls, to see a wait begin */
	enum injection_state injection;
	struct fork fork;
	struct {
		pid_t child; /* for which it sleeps, or 0 */
		bool is_event;
		bool child_untraced; /* so our traps are out of the memory that the two share */
	} vfork;
};

TAILQ_HEAD(task_list, task);

/* The tasks of one process. */
struct tasks {
	struct task_list all; /* oldest first */
	struct task_list in_state[TASK_STATES];
	size_t counts[TASK_STATES];
	size_t threads;	     /* with ROLE_THREAD */
	size_t live_threads; /* those of them that are not TASK_EXITING */
};

/* Every task of the controller, by id. */
struct task_table {
	struct task **buckets;
	struct task *unused;
};

/* The body of these loops may change or remove the current task, but no other. */
#define FOR_EACH_LISTED(each, list, link)                                                          \
	for (struct task * (each) = TAILQ_FIRST(list), *next_;                                     \
	     (each) != NULL && (next_ = TAILQ_NEXT(each, link), true); (each) = next_)
#define FOR_EACH_TASK(task, p) FOR_EACH_LISTED(task, &(p)->tasks.all, in_process)
#define FOR_EACH_TASK_IN(task, p, state)                                                           \
	FOR_EACH_LISTED(task, &(p)->tasks.in_state[state], in_state)

static inline bool task_is_thread(const struct task *task)
{
	return task->role == ROLE_THREAD;
}

static inline bool task_is_running(const struct task *task)
{
	return task->state == TASK_RUNNING || task->state == TASK_STOPPING;
}

static inline bool task_is_held(const struct task *task)
{
	return task->state >= TASK_STOPPED;
}

/* Whether it can run no instruction, so that `regs` are current. */
static inline bool task_is_stopped(const struct task *task)
{
	return task_is_held(task) || task->state == TASK_PARKED;
}

static inline bool task_is_stepping(const struct task *task)
{
	return task->step.state == STEP_OVER_RUNNING;
}

static inline bool task_is_in_call(const struct task *task)
{
	return task->call.state == CALL_WATCHED || task->call.state == CALL_TRACED;
}

static inline bool task_is_vfork_child(const struct task *task)
{
	return task->role == ROLE_VFORK_CHILD || task->role == ROLE_VFORK_LEAVING;
}

static inline struct place task_place(const struct task *task)
{
	return (struct place){ regs_get(&task->regs, REG_PC), regs_get(&task->regs, REG_SP) };
}

static inline bool same_place(struct place a, struct place b)
{
	return a.pc == b.pc && a.sp == b.sp;
}

/* task_table.c. Each of these takes constant time. */

bool task_table_init(struct task_table *table); /* false without memory */
struct task *task_table_find(const struct task_table *table, pid_t tid);
void tasks_init(struct tasks *tasks);

/* Adds a TASK_RUNNING. Without memory it returns NULL, and we give the process up. */
struct task *task_add(struct traced_process *p, pid_t tid, enum task_role role);
void task_remove(struct task *task);
void task_transfer(struct task *task, struct traced_process *to, enum task_role role);
struct task *task_find(const struct traced_process *p, pid_t tid);

/* Moves a task to the end of the list of `state`. */
void task_set_state(struct task *task, enum task_state state);
void task_put_first(struct task *task); /* and this to its front */

/* Makes it a TASK_EXITING, and forgets whatever it was doing. */
void task_set_exiting(struct task *task);

/* These return NULL if there is none. */
struct task *tasks_first(const struct traced_process *p, enum task_state state);
struct task *tasks_any_held(const struct traced_process *p);
struct task *tasks_any_unheld(const struct traced_process *p); /* and not exiting */

bool tasks_all_stopped(const struct traced_process *p);

/* task.c */

/* Marks a task that is in a ptrace stop as held, so that stops.c decides anew what it needs. */
void task_hold(struct task *task);

struct regs task_regs_for_client(const struct task *task);
void task_move(struct task *task, uint64_t pc);
void task_fetch_mask(struct task *task);
void task_store_mask(const struct task *task, uint64_t mask);

/* Whether such a signal is pending for this thread in particular. */
bool task_has_queued(const struct task *task, bool (*matches)(const siginfo_t *info));

/* Returns the oldest thread that is not exiting, or NULL. */
struct task *tasks_first_live_thread(const struct traced_process *p);

/* Whether job control has stopped it, and the client has not taken that over. */
bool task_stays_job_stopped(const struct task *task);

void task_interrupt(struct task *task);

/* Interrupts the tasks that run. Returns true if there are none. */
bool tasks_interrupt_all(struct traced_process *p);

/* Stores its changed registers, and restarts it with PTRACE_CONT or its like. */
void task_run(struct task *task, int ptrace_request);

/* These return the task once it is held, or NULL if it is gone or has lost its id to an exec. */
struct task *task_await_held(struct task *task);
struct task *task_run_until_held(struct task *task, int ptrace_request);

/* Lets it go on with the program, with the debug registers and the stops that it needs. */
void task_resume(struct task *task);

/* Detaches from a task and frees it. One that is not held is only forgotten. */
void task_detach(struct task *task);

#endif
