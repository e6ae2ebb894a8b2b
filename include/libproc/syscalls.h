/* SPDX-License-Identifier: BSD-2-Clause */
/* Stops at system calls, and the names of those calls. */
#ifndef LIBPROC_SYSCALLS_H
#define LIBPROC_SYSCALLS_H

#include <libproc/threads.h>

#ifdef __cplusplus
extern "C" {
#endif

#define PROC_STOP_SYSENTRY 0x01
#define PROC_STOP_SYSEXIT  0x02

/* Chooses the optional stops, PROC_STOP_*. Their pr_what is the system call's number. */
int proc_set_stops(struct proc_handle *handle, unsigned stops);

struct proc_syscall {
	long number;
	uint64_t args[PROC_MAX_ARGS];
	int64_t result; /* at PR_SYSEXIT; an error is its negative errno */
	bool new_image; /* this is the end of an exec, which has dropped all breakpoints */
};

/* Describes the system call of a PR_SYSENTRY or PR_SYSEXIT stop. */
int proc_get_syscall(struct proc_handle *handle, struct proc_syscall *call);

/* Any program can call any ABI of the kernel, as 64-bit code does with `int $0x80`. */
enum proc_abi {
	PROC_ABI_UNKNOWN = -1,
	PROC_ABI_X86_64,
	PROC_ABI_I386,
	PROC_ABI_X32,
	PROC_ABI_AARCH64,
	PROC_ABI_RISCV64
};

/* Returns a name such as "x86_64". The ABIs are numbered from 0, and NULL follows the last. */
const char *proc_abi_name(enum proc_abi abi);

struct proc_syscall_id {
	enum proc_abi abi;
	long number;	  /* within that ABI, so without the bit that marks x32 */
	const char *name; /* NULL if the call is newer than the library */
};

/* Tells which call the stop is at. `id_size` is sizeof(struct proc_syscall_id). */
int proc_get_syscall_id(struct proc_handle *handle, struct proc_syscall_id *id, size_t id_size);

struct proc_thread_syscall {
	enum proc_abi abi;
	long number;
	const char *name; /* NULL if the call is newer than the library */
	uint64_t args[PROC_MAX_ARGS];
	const char *resumes; /* for restart_syscall, the call that it stands for; or NULL */
};

/*
 * Describes the call in which a thread is blocked or stopped, and returns 1; or 0 if it is in none,
 * or runs. It needs no stop. `call_size` is sizeof(struct proc_thread_syscall).
 */
int proc_get_thread_syscall(struct proc_handle *handle, pid_t tid, struct proc_thread_syscall *call,
			    size_t call_size);

/*
 * Name a system call. The first goes by the program's ABI, except for the number of the call at
 * which the target is stopped; it fails with ENOTSUP if the library has no names for that ABI.
 * Each ABI's numbers lie below PROC_MAX_SYSCALLS.
 */
#define PROC_MAX_SYSCALLS 1024
const char *proc_syscall_name(struct proc_handle *handle, long number);
const char *proc_abi_syscall_name(enum proc_abi abi, long number);

#ifdef __cplusplus
}
#endif

#endif
