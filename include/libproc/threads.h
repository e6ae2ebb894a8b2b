/* SPDX-License-Identifier: BSD-2-Clause */
/* Threads, their registers, and the arguments that those hold. */
#ifndef LIBPROC_THREADS_H
#define LIBPROC_THREADS_H

#include <libproc/library.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Stores at most `max` thread ids, and returns how many there are. */
ssize_t proc_threads(struct proc_handle *handle, pid_t *tids, size_t max);

/* Returns the thread that caused the stop. */
pid_t proc_stopped_thread(struct proc_handle *handle);

#define PROC_THREAD_NAME_MAX 16 /* with the terminator */

/* Writes as much of a thread's name as fits. Fails with ENODATA if a core file does not have it. */
int proc_get_thread_name(struct proc_handle *handle, pid_t tid, char *name, size_t size);

enum proc_thread_state {
	PROC_THREAD_RUNNING, /* or ready to run */
	PROC_THREAD_SLEEPING,
	PROC_THREAD_UNINTERRUPTIBLE, /* asleep, mostly for a disk */
	PROC_THREAD_STOPPED,	     /* by a signal such as SIGSTOP */
	PROC_THREAD_TRACED,	     /* stopped by a debugger, which may be this handle */
	PROC_THREAD_EXITED,	     /* a zombie */
	PROC_THREAD_DUMPED	     /* it is in a core file */
};

/* Returns an `enum proc_thread_state`. */
int proc_get_thread_state(struct proc_handle *handle, pid_t tid);

#define PROC_MAX_REGS 64

struct proc_regs {
	uint64_t pc;
	uint64_t sp;
	uint64_t flags;
	uint64_t known;		       /* bit N is set if dwarf[N] holds a register */
	uint64_t dwarf[PROC_MAX_REGS]; /* by the DWARF numbers of the target's processor */
};

/*
 * A `tid` of 0 is the thread that caused the stop. At a breakpoint, `pc` is the breakpoint's own
 * address, with no need for proc_bkptregadj(). In a write, `pc` and `sp` outrank `dwarf`.
 */
int proc_get_regs(struct proc_handle *handle, pid_t tid, struct proc_regs *regs);
int proc_set_regs(struct proc_handle *handle, pid_t tid, const struct proc_regs *regs);

/*
 * A set of registers as ptrace and core files lay it out, by its NT_* type. A read stores at most
 * `size` bytes and returns the size of the set; a write needs the whole set.
 */
ssize_t proc_get_regset(struct proc_handle *handle, pid_t tid, unsigned type, void *buffer,
			size_t size);
int proc_set_regset(struct proc_handle *handle, pid_t tid, unsigned type, const void *buffer,
		    size_t size);

#define PROC_MAX_ARGS 6

struct proc_call {
	uint64_t args[PROC_MAX_ARGS]; /* the first integer arguments, by the C calling convention */
	uint64_t return_addr;
	uint64_t return_sp; /* the stack pointer once it has returned */
};

/* Describes the call of a thread that has stopped at a function's first instruction. */
int proc_get_call(struct proc_handle *handle, struct proc_call *call);

struct proc_usdt_arg {
	int64_t value;
	int error; /* 0, or the errno that says why there is no value */
};

/* Evaluates a USDT site's `args` at the stop. Stores at most `max`; returns how many there are. */
ssize_t proc_get_usdt_args(struct proc_handle *handle, const char *args,
			   struct proc_usdt_arg *values, size_t max);

#ifdef __cplusplus
}
#endif

#endif
