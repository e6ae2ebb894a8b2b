/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The controller process: the only caller of ptrace. It has one thread and no C library, and the
 * files named controller*.c are all that it runs. docs/control.md gives the reasons.
 *
 * Each wait status is first only recorded in its task (controller_events.c). controller_advance()
 * then decides: it resumes the tasks, or stops them all to step one or to report to the host.
 * Whatever waits for a status may add and remove tasks, so a task's pointer does not outlast it.
 */
#ifndef CONTROL_CONTROLLER_H
#define CONTROL_CONTROLLER_H

#include <errno.h>
#include <sys/ptrace.h>

#include "arch/bare.h"
#include "arch/trap.h"
#include "control/protocol.h"

#define PTRACE(request, tid, addr, data) SYS(ptrace, PTRACE_##request, tid, addr, data)

/* The signal of a system-call stop. */
#define SYSCALL_STOP (SIGTRAP | 0x80)

/* The kernel resets the handler of a fault that finds its signal blocked. */
#define FAULT_SIGNALS                                                                              \
	(SIGNAL_BIT(SIGTRAP) | SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGILL) |     \
	 SIGNAL_BIT(SIGFPE) | SIGNAL_BIT(SIGSYS))

/* How often to look at what sends no notification. */
#define TICK_MS 50

enum breakpoint_owner {
	OWNER_CLIENT = 1,
	OWNER_WATCHER = 2
};

/* One without owners has been deleted. It is kept, as a thread or a child may yet meet its trap. */
struct breakpoint {
	uint64_t addr; /* 0 in an empty slot */
	uint8_t saved;
	uint8_t owners;
};

/* The target's memory, and the breakpoints in it. */
struct target_memory {
	int fd;			  /* /proc/TID/mem, which stays with one program's memory */
	struct breakpoint *slots; /* a hash table, at most half full */
	size_t capacity;
	size_t used;
	bool traps_out; /* the breakpoints are on record only */
};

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
enum news {
	NEWS_NONE,
	NEWS_BREAKPOINT,
	NEWS_SIGNAL,
	NEWS_SYSENTRY,
	NEWS_SYSEXIT,
	NEWS_EXEC
};

struct place {
	uint64_t pc;
	uint64_t sp;
};

/* A thread of the target, or a guest: another process that shares its memory, and so its traps. */
struct task {
	pid_t tid;
	enum task_state state;
	enum news news;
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
	bool on_errand;	   /* it is making a call of ours, and its stops mean nothing else */
	int errand_stop;   /* the signal of the last such stop; 0 for PTRACE_EVENT_STOP */

	/* Steps over breakpoints */
	bool on_trap;	     /* its hit is dealt with, and it has yet to get past the trap */
	enum step_kind step; /* the real step that this takes; STEP_DONE if none is known of */
	bool stepping;
	struct place landed;  /* where its last step ended */
	struct place excused; /* a signal cut a step short here, so the next hit is no new one */

	/* System calls */
	struct proc_syscall call;
	struct proc_syscall_id call_id;
	bool in_call;	 /* `call` was seen to begin, and has not ended */
	bool glanced;	 /* but only for the sake of SIGTRAP, which is no reason to park it */
	bool follow;	 /* stop at its next call, even if the client does not want to */
	bool disturbed;	 /* an interrupt of ours may have cut its call short */
	bool rewound;	 /* the time limit of its call has already started again once */
	bool reentering; /* its next entry only restarts `call` */
	bool execed;
	uint64_t rewound_at; /* by clock_ms() */

	/* vfork */
	pid_t vfork_child; /* for which it sleeps */
	bool lends;	   /* that child is untraced, so the traps must stay out */
	bool borrows;	   /* it is such a child, still traced */
	bool leaving;	   /* and is about to exec */
};

/* Loader events, by number. One notice is under way at a time. */
struct notices {
	bool wanted;
	uint64_t raised;
	uint64_t sent;
	uint64_t answered;
	uint64_t last_exec;
	bool host_stopped;
	bool missed;
};

/* What is known of the program's own action for SIGTRAP. */
struct sigtrap {
	uint64_t handler;    /* or SIG_DFL or SIG_IGN */
	uint32_t flags;	     /* that came with the handler */
	bool handler_unread; /* it has one from before the attach */
	bool delivered;	     /* since the action was set */
	unsigned calls_to_watch;
};

/* From /proc/TID/status. What cannot be read is 0. */
struct proc_status {
	uint64_t descriptor_slots;
	uint64_t ignored;
	uint64_t caught;
	uint64_t seccomp_mode;
	uint64_t seccomp_filters;
};

enum phase {
	PHASE_IDLE, /* there is no target yet, or no longer */
	PHASE_RUNNING,
	PHASE_STOPPED /* the host has been told of a stop */
};

struct controller {
	struct inheritance from;
	int signal_fd;
	pid_t pid;
	enum phase phase;
	bool attaching; /* not every thread is known yet */
	bool launching; /* the child has yet to exec */
	bool stop_wanted;
	bool failed; /* a task could not be recorded, so the target must be let go */
	unsigned stops;
	uint32_t execs;
	pid_t stopped_tid;

	struct task *tasks;
	size_t task_count;
	size_t task_capacity;
	struct target_memory memory;
	struct semaphores semaphores;
	struct notices notices;
	struct sigtrap sigtrap;
};

#define FOR_EACH_TASK(task, c)                                                                     \
	for (struct task * (task) = (c)->tasks; (task) != (c)->tasks + (c)->task_count; (task)++)

/* controller.c: the main loop and the host's requests */
_Noreturn void controller_run(const struct inheritance *inheritance);

/* controller_system.c */
void *block_create(size_t size);				   /* zeroed, or NULL */
void *block_grow(void *block, size_t *capacity, size_t item_size); /* NULL keeps the old one */
void block_destroy(void *block, size_t size);
int proc_file_open(pid_t tid, const char *name, int flags);
char proc_state_letter(pid_t tid); /* 'X' if it is gone */
struct proc_status proc_status_read(pid_t tid);
uint64_t clock_ms(void);
void send_message(int socket, const void *message, size_t size);

/* controller_tasks.c */
struct task *task_find(struct controller *c, pid_t tid);
struct task *task_add(struct controller *c, pid_t tid);
void task_remove(struct controller *c, struct task *task);
struct place task_place(const struct task *task);
void task_move(struct task *task, uint64_t pc);
void task_fetch_mask(struct task *task);
void task_store_mask(const struct task *task, uint64_t mask);
void task_summon(struct task *task);
void task_run(struct task *task, int ptrace_request);
struct task *task_run_until_held(struct controller *c, struct task *task, int ptrace_request);
void task_resume(const struct controller *c, struct task *task);
void task_detach(struct controller *c, struct task *task);
bool tasks_are_quiet(const struct controller *c); /* none is running */
bool tasks_summon(struct controller *c);	  /* returns whether they are quiet already */

/* controller_events.c */
bool events_take(struct controller *c, pid_t tid, int wait_flags); /* one, if there is one */
void events_drain(struct controller *c);
void events_await_end(struct controller *c);

/* controller_calls.c */
void call_on_stop(struct controller *c, struct task *task);
void call_mend(struct task *task);
void call_reveal(struct task *task);

/* controller_family.c: forks, execs and exits */
struct task *family_adopt(struct controller *c, pid_t tid);
void family_on_birth(struct controller *c, struct task *parent, bool vfork);
void family_on_exec(struct controller *c, pid_t tid);
void family_on_death(struct controller *c, pid_t tid, int status);
void family_lend_memory(struct controller *c);
void family_reclaim_memory(struct controller *c);

/* controller_step.c */
bool step_in_place(struct controller *c, struct task *task); /* false if it takes a real step */
void step_for_real(struct controller *c, struct task *task);

/* controller_sigtrap.c */
void sigtrap_meet_program(struct controller *c, pid_t tid);
void sigtrap_on_loader(struct controller *c, bool starting_up);
void sigtrap_on_call(struct controller *c, const struct task *task);
void sigtrap_on_delivery(struct controller *c, struct task *task);
bool sigtrap_on_trap(struct controller *c, struct task *task); /* whether it was blocked */
void sigtrap_send_again(const struct controller *c, const struct task *task, const siginfo_t *info);
void sigtrap_on_step(const struct controller *c, struct task *task);
bool sigtrap_needs_quiet(const struct controller *c);
void sigtrap_use_quiet(struct controller *c);
void sigtrap_mend(struct controller *c); /* only what was reset; no task may be running */

/* controller_errand.c. Returns whether the call was made and gave 0. */
bool errand_run(struct controller *c, struct task *task, const struct proc_syscall *call);

/* controller_stops.c */
void controller_advance(struct controller *c);
void controller_report_request(struct controller *c);

/* controller_attach.c */
int controller_attach(struct controller *c, pid_t pid);
int controller_launch(struct controller *c, pid_t pid);
int controller_release(struct controller *c, unsigned reason);

/* controller_notices.c */
void notices_raise(struct controller *c, struct task *task);
void notices_send(struct controller *c);
void notices_take_reply(struct controller *c);
void notices_check_host(struct controller *c);

/* controller_memory.c */
void target_open_memory(struct target_memory *memory, pid_t tid); /* forgets every breakpoint */
long target_read(const struct target_memory *memory, uint64_t addr, unsigned char *bytes,
		 size_t size);
long target_write(struct target_memory *memory, uint64_t addr, const unsigned char *bytes,
		  size_t size);
bool target_has_trap(const struct target_memory *memory, uint64_t addr);
struct breakpoint *breakpoint_find(const struct target_memory *memory,
				   uint64_t addr); /* or a deleted one */
unsigned breakpoint_owners(const struct target_memory *memory, uint64_t addr);
int breakpoint_set(struct target_memory *memory, uint64_t addr, enum breakpoint_owner owner);
int breakpoint_delete(struct target_memory *memory, uint64_t addr, enum breakpoint_owner owner);
void breakpoint_expose(const struct target_memory *memory, uint64_t addr, bool exposed);
void breakpoints_take_out(struct target_memory *memory);
void breakpoints_put_back(struct target_memory *memory);
void breakpoints_drop_unmapped(struct target_memory *memory);
void breakpoints_clean_child(const struct target_memory *memory, int child_fd);

/* controller_semaphores.c */
int semaphore_raise(struct controller *c, uint64_t addr);
int semaphore_lower(struct controller *c, uint64_t addr);
void semaphores_lower_all(struct controller *c);
void semaphores_drop_unmapped(struct controller *c);
void semaphores_clean_child(const struct controller *c, int child_fd);

#endif
