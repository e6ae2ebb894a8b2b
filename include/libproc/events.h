/* SPDX-License-Identifier: BSD-2-Clause */
/* Running a target as a debugger does: wait for an event, look, resume. See proc_wait_event(3). */
#ifndef LIBPROC_EVENTS_H
#define LIBPROC_EVENTS_H

#include <libproc/syscalls.h>
#include <rtld_db.h>

#ifdef __cplusplus
extern "C" {
#endif

/* More choices for proc_set_stops(). A child that is followed starts with its parent's. */
#define PROC_STOP_THREADS     0x04 /* a thread starts or exits */
#define PROC_STOP_LOADER      0x08 /* the run-time loader adds or removes objects */
#define PROC_STOP_CHILDREN    0x10 /* a fork or vfork, whose child gets a handle */
#define PROC_STOP_THREAD_ONLY 0x20 /* an event stops its own thread, and the others run on */
#define PROC_STOP_JOB_CONTROL 0x40 /* a signal stops the process; a resume runs it all the same */

/* The pr_what of a PR_FAULTED, beside FLTBPT. */
#define PROC_FAULT_STEP	 (-2)
#define PROC_FAULT_WATCH (-3)

enum proc_event_kind {
	PROC_EVENT_STOP, /* proc_stop(), or a handle's first event; all threads are stopped */
	PROC_EVENT_BREAKPOINT,
	PROC_EVENT_STEP,
	PROC_EVENT_WATCHPOINT, /* the instruction that made the access has run */
	PROC_EVENT_SIGNAL,     /* it has not been delivered yet */
	PROC_EVENT_JOB_STOP,   /* `signal` has been delivered, and has stopped the process */
	PROC_EVENT_SYSENTRY,
	PROC_EVENT_SYSEXIT,
	PROC_EVENT_THREAD_START, /* `tid` is new, and has run no instruction */
	PROC_EVENT_THREAD_EXIT,	 /* `tid` is about to be gone; the process lives on */
	PROC_EVENT_FORK,
	PROC_EVENT_VFORK,      /* the child shares the parent's memory, breakpoints included */
	PROC_EVENT_VFORK_DONE, /* and has now left it, by an exec or its end */
	PROC_EVENT_EXEC,       /* breakpoints, watchpoints and all other threads are gone */
	PROC_EVENT_LOADER,     /* the handle's objects are up to date */
	PROC_EVENT_EXIT
};

struct proc_event {
	size_t size;
	enum proc_event_kind kind;
	pid_t pid;
	pid_t tid;   /* the thread that has the event; 0 at PROC_EVENT_EXIT */
	int status;  /* at the two kinds of exit, as waitpid() gives it */
	uint64_t pc; /* at a breakpoint, its own address */

	/* The breakpoint's, the start of the watchpoint, or the one that a fault was about */
	uint64_t addr;

	int signal;	      /* these three are for PROC_EVENT_SIGNAL */
	int signal_code;      /* si_code */
	uint64_t siginfo[16]; /* copy it into a siginfo_t */

	/* At a system call and an exec */
	struct proc_syscall syscall;
	const char *syscall_name; /* or NULL */
	enum proc_abi syscall_abi;

	rd_state_e loader_state; /* at PROC_EVENT_LOADER */

	/* At a fork or vfork. It is stopped, and the caller's to free. */
	struct proc_handle *child;
	pid_t child_pid;
	int child_error; /* the errno if `child` is NULL, with a message in proc_errmsg() */
};

/*
 * Gives the next event, once; only PROC_EVENT_EXIT repeats. Returns 1, or 0 if none came within
 * `timeout_ms`, for which -1 is no limit. proc_event_fd() is readable while one is due.
 */
int proc_wait_event(struct proc_handle *handle, int timeout_ms, struct proc_event *event);

#define PROC_RESUME_STEP  0x01 /* the thread runs one instruction */
#define PROC_RESUME_ALONE 0x02 /* threads that are stopped stay so, except this one */

/*
 * Resumes the target. A `tid` of 0 is the thread of the last event. A thread that is stopped by a
 * breakpoint, or is stepped from one, runs the instruction under it.
 */
int proc_resume(struct proc_handle *handle, pid_t tid, unsigned flags);

/* Chooses what a stopped thread gets as it resumes, in place of its event's signal. 0 is none. */
int proc_set_signal(struct proc_handle *handle, pid_t tid, int signal);

/* Gives the siginfo_t that goes with that signal, if it has the same si_signo. */
int proc_set_siginfo(struct proc_handle *handle, pid_t tid, const void *siginfo);

/* Limits PROC_STOP_SYSENTRY and PROC_STOP_SYSEXIT to these calls, in every ABI. NULL is all. */
int proc_choose_syscalls(struct proc_handle *handle, const char *const *names, size_t count);

enum proc_watch {
	PROC_WATCH_WRITE,
	PROC_WATCH_ACCESS /* a read or a write */
};

/*
 * Watch memory with the processor's debug registers, in every thread. Fails with ENOSPC when they
 * run out. A watchpoint is known by all three of its arguments.
 */
int proc_set_watchpoint(struct proc_handle *handle, uint64_t addr, size_t size,
			enum proc_watch kind);
int proc_delete_watchpoint(struct proc_handle *handle, uint64_t addr, size_t size,
			   enum proc_watch kind);

#ifdef __cplusplus
}
#endif

#endif
