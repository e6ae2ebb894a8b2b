/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A plan tells an engine what to put into a record (raw_record.h). The host makes the plans, and
 * both the controller and the kernel engine carry them out. A plan never changes.
 *
 * To "hold" a thread is to keep it from its own code until the host has read the record. An engine
 * also holds the threads that write to a ring that is getting full.
 */
#ifndef CONTROL_PLAN_H
#define CONTROL_PLAN_H

#include "arch/operand.h"
#include "arch/syscall_names.h"

/* A system call has failed if its result is from -MAX_ERRNO to -1. */
#define MAX_ERRNO 4095

#define MAX_FETCHES 32

/* One value of a record. At a site, the only kind of copy is PROC_COPY_STRING. */
struct fetch {
	struct operand operand;
	struct proc_copy copy;
};

#define PLAN_STACK 0x01 /* add the registers, and a copy of the stack; or hold the thread */
#define PLAN_HOLD  0x02

/* Hold the thread unless the value `site_value` is an address that has a site already. */
#define PLAN_HOLD_FOR_SITE 0x04

/* This is such a site. The kernel engine is told of those apart. */
#define PLAN_AWAITED 0x20

struct site_plan {
	uint32_t flags;
	uint16_t site_value;
	uint16_t count;
	struct fetch fetches[MAX_FETCHES];
};

/* A system call is recorded at its entry, and with this flag at its exit too. */
#define PLAN_EXIT     0x08
#define PLAN_RECORDED 0x10

/* All zeroes is a call that is not recorded. The stack is that of the entry. */
struct syscall_plan {
	uint32_t flags;
	struct proc_copy copies[PROC_MAX_ARGS];
};

/* The last plan of each ABI is that of all numbers beyond the others. */
struct syscall_plans {
	struct syscall_plan of[ABI_COUNT][PROC_MAX_SYSCALLS + 1];
};

static inline size_t syscall_plan_index(long number)
{
	return (unsigned long)number < PROC_MAX_SYSCALLS ? (size_t)number : PROC_MAX_SYSCALLS;
}

/*
 * A stack is copied from its red zone up to its top, if the top is known and at most this far. For
 * a thread that the C library has made, the top is the thread pointer.
 */
#define MAX_STACK_COPY 65536

/* The copies of a record leave room for its stack, and for the headers of the items to come. */
#define MAX_BEFORE_STACK (MAX_RAW_RECORD - MAX_STACK_COPY - 8 * 1024)

#endif
