/* SPDX-License-Identifier: BSD-2-Clause */
/* The system calls of x86-64, i386 and x32: their names, and what a tracer must know about some. */
#ifndef ARCH_SYSCALLS_H
#define ARCH_SYSCALLS_H

#include "arch/regs.h"
#include "arch/syscall_names.h"

/* Tells which call the thread is in. Its ABI need not be that of the thread's code. */
struct proc_syscall_id syscall_identify(const struct regs *regs);

/* The size of the pointers within the structures that the thread's call takes. */
size_t syscall_word_size(const struct regs *regs);

/* Gives the offset of the first bytes in `code` that make a system call, or -1. */
long syscall_find_instruction(const unsigned char *code, size_t size, size_t word_size);

/* Sets a thread up to make a call through the instruction at `addr`. */
void syscall_prepare(struct regs *regs, uint64_t addr, const struct proc_syscall *call);

/* If the thread's call sets the action of `signal`, gives the action's address; otherwise 0. */
uint64_t syscall_new_action(const struct regs *regs, int signal);

/* Whether a result is one of the kernel's own codes for a call that it will start again. */
bool syscall_will_restart(int64_t result);

/* Whether the thread's call makes a task or replaces the program. */
bool syscall_changes_tasks(const struct regs *regs);

/* Gives the CLONE_* flags that made a new task, from the registers of its first stop. */
uint64_t syscall_clone_flags(pid_t tid, const struct regs *regs);

/* Whether the thread came into the kernel by a system call. */
bool syscall_is_under_way(const struct regs *regs);

bool syscall_is_exec(const struct regs *regs);

/* Whether the thread asks to be traced by its parent. */
bool syscall_is_traceme(const struct regs *regs);

/* Describes the call that the thread is in, but for its result. */
void syscall_describe(const struct regs *regs, struct proc_syscall *call);

/* The calls with which a file comes into memory and leaves it. */
enum mapping_call {
	CALL_OTHER,
	CALL_MAPS_CODE, /* of a file */
	CALL_MAPS_DATA,
	CALL_MAKES_CODE, /* of memory that is mapped already */
	CALL_UNMAPS,
	CALL_CLOSES
};

enum mapping_call syscall_mapping_call(const struct regs *regs);

/* A few calls fail with EINTR when their thread is merely stopped; signal(7) lists them. */
enum wait_kind {
	WAIT_NONE,	   /* it is no such call */
	WAIT_ENDLESS,	   /* it has no time limit, so starting again loses nothing */
	WAIT_LIMITED,	   /* it has one among its arguments, which would start again too */
	WAIT_LIMIT_UNKNOWN /* it may have one elsewhere, as a socket does */
};

enum wait_kind syscall_wait_kind(const struct regs *regs);

int64_t syscall_result(const struct regs *regs);

/* Whether that is EINTR. */
bool syscall_was_interrupted(const struct regs *regs);

struct time_limit {
	uint64_t ms;
	int expired; /* the call's result once the time is up */
};

/* Only for a WAIT_LIMITED. */
struct time_limit syscall_time_limit(pid_t tid, const struct regs *regs);

/* Makes the kernel start an interrupted wait again, unless a signal handler runs first. */
void syscall_restart(struct regs *regs);

/* Ends the call with this result: later stops no longer find the thread in a call. */
void syscall_conclude(struct regs *regs, int64_t result);

#endif
