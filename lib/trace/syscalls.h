/* SPDX-License-Identifier: BSD-2-Clause */
/* The system calls that a client has chosen, and joining the entry and the exit of each. */
#ifndef TRACE_SYSCALLS_H
#define TRACE_SYSCALLS_H

#include "base/vector.h"
#include "control/plan.h"
#include "control/raw_record.h"

struct trace_process;
struct trace_thread;

struct syscall_wish {
	uint64_t flags; /* PROC_SYSCALL_* */
	void *cookie;
};

/* Both tables are NULL until a call has been chosen. */
struct syscall_choice {
	struct syscall_plans *plans;
	struct syscall_wish (*wishes)[PROC_MAX_SYSCALLS + 1]; /* by ABI, like the plans */
	bool want_stacks;
};

void syscall_choice_deinit(struct syscall_choice *choice);

/* Returns how many calls match. */
int syscall_choice_add(struct syscall_choice *choice, const char *glob,
		       const struct proc_syscall_options *options);

/* A call whose entry has been read. */
struct open_syscall {
	bool is_open;
	bool entry_is_due; /* its PROC_RECORD_SYSENTRY waits for copies that the exit may bring */
	bool may_block;	   /* it is in the trace's list of those */
	bool awaits_injection; /* the next call of this number is not the program's */
	uint64_t injected;
	VECTOR(uint64_t) entry;
	VECTOR(struct proc_addr) frames;
	enum proc_stack_end stack_end;
};

int syscall_on_entry(struct trace_process *process, const struct raw_record *raw);
int syscall_on_exit(struct trace_process *process, const struct raw_record *raw);
int syscall_on_injection(struct trace_process *process, const struct raw_record *raw);
void syscall_end_thread(struct trace_thread *thread, uint64_t time);

/* All records up to `now` have been read. Gives those of the calls that are taking long. */
void syscalls_give_blocked(struct proc_trace *trace, uint64_t now);

#endif
