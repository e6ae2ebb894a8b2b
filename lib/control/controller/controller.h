/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The controller process: the only caller of ptrace. It has one thread and no C library, and the
 * files named controller*.c are all that it runs. docs/control.md gives the reasons.
 *
 * Each wait status is first only recorded in its task (controller_events.c). controller_advance()
 * then decides: it resumes the tasks, or stops them all to step one or to report to the host.
 * Whatever waits for a status may add and remove tasks, so a task's pointer does not outlast it.
 */
#ifndef CONTROL_CONTROLLER_CONTROLLER_H
#define CONTROL_CONTROLLER_CONTROLLER_H

#include <errno.h>
#include <poll.h>
#include <sys/ptrace.h>

#include "arch/freestanding.h"
#include "arch/trap.h"
#include "control/controller/breakpoints.h"
#include "control/controller/procfs.h"
#include "control/controller/syscall_policy.h"

#define PTRACE(request, tid, addr, data) SYS(ptrace, PTRACE_##request, tid, addr, data)

#define TRACE_OPTIONS                                                                              \
	(PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK |  \
	 PTRACE_O_TRACEVFORKDONE | PTRACE_O_TRACEEXEC | PTRACE_O_TRACEEXIT)

/* The signal of a system-call stop. */
#define SYSCALL_STOP (SIGTRAP | 0x80)

/* The kernel resets the handler of a fault that finds its signal blocked. */
#define FAULT_SIGNALS                                                                              \
	(SIGNAL_BIT(SIGTRAP) | SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGILL) |     \
	 SIGNAL_BIT(SIGFPE) | SIGNAL_BIT(SIGSYS))

/* How often to look at what sends no notification. */
#define TICK_MS 50

/* One that has been lowered again is kept, for the sake of a child that was forked meanwhile. */
struct semaphore {
	uint64_t addr;
	int raised;
};

struct semaphores {
	struct semaphore *items;
	size_t count;
	size_t capacity;
};

enum task_state {
	TASK_RUNNING,
	TASK_PARKED, /* in the kernel, and sure to stop before it runs another instruction */
	TASK_HELD,   /* in a ptrace stop */
	TASK_EXITING
};

/* What a held task has to tell the client. */
enum event_kind {
	EVENT_NONE,
	EVENT_BREAKPOINT,
	EVENT_SIGNAL,
	EVENT_SYSENTRY,
	EVENT_SYSEXIT,
	EVENT_EXEC
};

struct place {
	uint64_t pc;
	uint64_t sp;
};

static inline bool same_place(struct place a, struct place b)
{
	return a.pc == b.pc && a.sp == b.sp;
}

/* The call that a task was last seen to begin, if it is one that a stop would break. */
struct wait {
	enum wait_kind kind;
	struct place place;
	struct time_limit limit; /* of a WAIT_LIMITED */
	uint64_t began_ms;	 /* by clock_ms(); 0 while it is held at its entry */
	uint64_t late_ms;	 /* by how much its restarts have put the kernel's timer off */
	bool restarting;
	bool leave_asleep; /* even when the process stops */
};

/* A thread of the target, or a guest: another process that shares its memory, and so its traps. */
struct task {
	pid_t tid;
	enum task_state state;
	enum event_kind pending_event;
	int signal;	 /* to deliver when it resumes */
	uint64_t awaits; /* the number of the loader event that holds it, or 0 */
	bool guest;
	bool summoned;	    /* it has been interrupted, and has not stopped since */
	bool job_stopped;   /* by SIGSTOP or its like */
	bool at_event_stop; /* in PTRACE_EVENT_STOP, the only stop that allows PTRACE_LISTEN */
	bool at_trap;	    /* in the stop for a trap of ours */
	bool regs_changed;
	struct regs regs;  /* as of its last stop */
	uint64_t mask;	   /* its blocked signals, likewise */
	bool reset_action; /* its trap has reset the program's action for SIGTRAP */
	bool injecting;	   /* it is making a call of ours, and its stops mean nothing else */
	int injected_stop; /* the signal of the last such stop; 0 for PTRACE_EVENT_STOP */
	struct debug_regs debug_regs;

	/* Steps over breakpoints */
	bool on_trap;	     /* its hit is dealt with, and it has yet to get past the trap */
	enum step_kind step; /* the real step that this takes; STEP_DONE if none is known of */
	bool stepping;
	struct regs before_step;
	uint64_t duplicate_pc; /* if it stands here, the client is shown the mirror's origin */
	struct place retried;  /* it was sent back to a trap here that may be a uprobe's */
	struct place landed;   /* where its last step ended */
	struct place excused;  /* a signal cut a step short here, so the next hit is no new one */

	/* System calls */
	struct proc_syscall call;
	struct proc_syscall_id call_id;
	bool in_call;	 /* `call` was seen to begin, and has not ended */
	bool glanced;	 /* but only for the sake of SIGTRAP, which is no reason to park it */
	bool follow;	 /* stop at its next call, even if the client does not want to */
	bool disturbed;	 /* an interrupt of ours may have cut its call short */
	bool reentering; /* its next entry only restarts `call` */
	bool execed;
	bool loading; /* it has mapped code that the host has yet to see whole */
	enum mapping_call mapping_call;
	struct wait wait;
	unsigned calls_to_follow;

	/* vfork */
	pid_t vfork_child; /* for which it sleeps */
	bool lends;	   /* that child is untraced, so the traps must stay out */
	bool borrows;	   /* it is such a child, still traced */
	bool leaving;	   /* and is about to exec, or to ask for another tracer */
};

/* The most that the client has asked for in this program. Each calls for more watching. */
enum client_use {
	CLIENT_HAS_NOTHING,
	CLIENT_HAS_TRAPS, /* on the loader's hook or the entry point */
	CLIENT_HAS_UPROBES,
	CLIENT_HAS_PROBES /* breakpoints anywhere else */
};

struct loader {
	uint64_t hook_addr; /* or 0 */
	code_unit hook_code;
	bool hook_failed;
	enum client_use client;
};

/* Events for the host's watcher, by number. One notice is under way at a time. */
struct notices {
	bool wanted;
	uint64_t raised;
	uint64_t sent;
	uint64_t answered;
	uint64_t last_exec;
	struct notice pending;
	unsigned sent_reasons;
	bool host_stopped;
};

/* What is known of the program's own action for SIGTRAP. */
struct sigtrap {
	uint64_t handler;    /* or SIG_DFL or SIG_IGN */
	uint32_t flags;	     /* that came with the handler */
	bool handler_unread; /* it has one from before the attach */
	bool unreadable;     /* and may not be made to tell us */
	bool delivered;	     /* since the action was set */
	unsigned calls_to_watch;
};

enum phase {
	PHASE_IDLE, /* there is no target yet, or no longer */
	PHASE_RUNNING,
	PHASE_STOPPED /* the host has been told of a stop */
};

struct controller {
	struct controller_setup from;
	int signal_fd;
	pid_t pid;
	enum phase phase;
	bool attaching; /* not every thread is known yet */
	bool launching; /* the child has yet to exec */
	bool launched;
	bool stop_wanted;
	bool failed; /* we cannot go on, so the target must be let go */
	unsigned stops;
	uint32_t execs;
	pid_t stopped_tid;

	struct task *tasks;
	size_t task_count;
	size_t task_capacity;
	int memory_fd; /* see controller_memory.c */
	struct breakpoints breakpoints;
	struct loader loader;
	struct semaphores semaphores;
	struct notices notices;
	struct sigtrap sigtrap;
};

#define FOR_EACH_TASK(each, c)                                                                     \
	for (struct task * (each) = (c)->tasks; (each) != (c)->tasks + (c)->task_count; (each)++)

/* controller.c: the main loop and the host's requests */
_Noreturn void controller_run(const struct controller_setup *setup);

/* controller_system.c */
void *block_create(size_t size);				   /* zeroed, or NULL */
void *block_grow(void *block, size_t *capacity, size_t item_size); /* NULL keeps the old one */
void block_destroy(void *block, size_t size);
uint64_t clock_ms(void);
int poll_fds(struct pollfd *fds, size_t count, int timeout_ms);
void send_message(int socket, const void *message, size_t size);
void report_failure(const struct controller *c, enum failure_kind kind, uint64_t addr);

/* controller_tasks.c */
struct task *task_find(struct controller *c, pid_t tid);
struct task *task_add(struct controller *c, pid_t tid);
void task_remove(struct controller *c, struct task *task);
struct place task_place(const struct task *task);
struct regs task_regs_for_client(const struct controller *c, const struct task *task);
void task_move(struct task *task, uint64_t pc);
void task_fetch_mask(struct task *task);
void task_store_mask(const struct task *task, uint64_t mask);
void task_interrupt(struct task *task);
void task_run(struct task *task, int ptrace_request);
struct task *task_run_until_held(struct controller *c, struct task *task, int ptrace_request);
void task_resume(struct controller *c, struct task *task);
void task_detach(struct controller *c, struct task *task);
bool tasks_all_stopped(const struct controller *c); /* none is running */
bool tasks_interrupt_all(struct controller *c);	    /* returns whether they are quiet already */

/* controller_events.c */
bool events_take(struct controller *c, pid_t tid, int wait_flags); /* one, if there is one */
void events_drain(struct controller *c);
void events_await_end(struct controller *c);

/* controller_calls.c */
void call_on_stop(struct controller *c, struct task *task);
void call_report_held_entry(struct task *task);

/* controller_waits.c */
void wait_on_entry(struct task *task);
void wait_on_resume(struct task *task);
bool wait_on_exit(struct task *task); /* returns whether it starts again */
void wait_on_unwatched_stop(struct task *task);
int waits_wake_expired(struct controller *c); /* gives the milliseconds until the next is due */
bool wait_would_be_late(const struct task *task);
void wait_on_detach(struct task *task);

/* controller_family.c: forks, execs and exits */
struct task *family_on_new_task(struct controller *c, pid_t tid);
void family_on_clone(struct controller *c, struct task *parent, bool vfork);
void family_on_exec(struct controller *c, pid_t tid);
void family_on_exit(struct controller *c, pid_t tid, int status);
void family_lend_memory(struct controller *c);
void family_reclaim_memory(struct controller *c);

/* controller_step.c */
bool step_by_emulation(struct controller *c, struct task *task); /* false if it takes a real step */
bool step_in_place(struct controller *c, struct task *task);	 /* the same, or lets it run on */
void step_for_real(struct controller *c, struct task *task);

/* controller_sigtrap.c */
void sigtrap_on_new_program(struct controller *c, pid_t tid);
void sigtrap_on_loader(struct controller *c, bool starting_up);
void sigtrap_on_call(struct controller *c, const struct task *task);
void sigtrap_on_delivery(struct controller *c, struct task *task);
bool sigtrap_on_trap(struct controller *c, struct task *task); /* whether it was blocked */
void sigtrap_send_again(const struct controller *c, const struct task *task, const siginfo_t *info);
void sigtrap_on_step(const struct controller *c, struct task *task);
bool sigtrap_needs_all_stopped(struct controller *c);
void sigtrap_run_while_stopped(struct controller *c);
void sigtrap_restore_action(struct controller *c); /* only what was reset; no task may be running */

/* controller_inject.c. Returns whether the call was made and gave 0. */
bool inject_syscall(struct controller *c, struct task *task, const struct proc_syscall *call);

/* controller_stops.c */
bool client_wants(const struct controller *c, const struct task *task);
void controller_advance(struct controller *c);
void controller_report_request(struct controller *c);

/* controller_attach.c */
int controller_attach(struct controller *c, pid_t pid);
int controller_launch(struct controller *c, pid_t pid);
void controller_hold_a_task(struct controller *c, int give_up); /* or until that is readable */
void controller_clean_up(struct controller *c); /* takes all that is ours out of the memory */
int controller_release(struct controller *c, unsigned reason);

/* controller_notices.c */
void notices_raise(struct controller *c, struct task *task, struct notice notice);
void notices_rescan_now(struct controller *c, enum notice_reason reason); /* waits for the reply */
void notices_send(struct controller *c);
bool notices_take_reply(struct controller *c);
void notices_check_host(struct controller *c);

/* controller_loader.c */
void loader_update_hook(struct controller *c);
bool loader_needs_calls(const struct controller *c);
bool loader_wants_remaps(const struct controller *c);
void loader_note_client_use(struct controller *c, enum client_use use);
void loader_on_reply(struct controller *c, unsigned reasons, const struct notice_reply *reply);
void loader_on_hit(struct controller *c, struct task *task);
void loader_on_entry(struct controller *c, struct task *task);
void loader_on_exit(struct controller *c, struct task *task, int64_t result);
void loader_drop_unmapped(struct controller *c);
void loader_check(struct controller *c); /* finds what has changed unseen */

/* controller_semaphores.c */
int semaphore_raise(struct controller *c, uint64_t addr);
int semaphore_lower(struct controller *c, uint64_t addr);
bool semaphores_lower_all(struct controller *c); /* false if a task has to be held first */
void semaphores_drop_unmapped(struct controller *c);
void semaphores_clean_child(const struct controller *c, struct tracee child);

#endif
