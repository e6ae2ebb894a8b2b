/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A running process as a target, through /proc. It needs no ptrace, but can be given a tracer.
 *
 *   process.h      its folder in /proc, and its threads; thread.h and status.h tell of one
 *   maps.h         its mappings; staleness.h tells whether they may have changed
 *   proc_memory.h  its memory
 *   snapshot.h     one look at all of these, and finding the file behind each mapping
 *   permission.h   explaining why the kernel refuses us
 *
 * Any thread may use the target, and nothing here takes a lock for longer than a system call.
 */
#ifndef TARGET_LIVE_LIVE_H
#define TARGET_LIVE_LIVE_H

#include "target/live/process.h"
#include "target/target.h"

/* Fails, saying which, for a missing pid, a kernel thread, a zombie and one we may not read. */
int live_target_create(pid_t pid, struct target **target);

/* The calls below take only what live_target_create() gave. */

const struct process *live_target_process(const struct target *target);

/* Only a tracer knows where its traps are, and can get a thread's registers. */
struct tracer {
	/*
	 * Reads memory, and puts back the bytes that traps have replaced. It reads through `raw`,
	 * or from the process if that is NULL. It must take no lock, as a scan calls it too.
	 */
	ssize_t (*read)(struct tracer *tracer, const struct memory *raw, uint64_t addr,
			void *buffer, size_t size);
	int (*get_regs)(struct tracer *tracer, pid_t tid, struct proc_regs *regs);
	ssize_t (*get_regset)(struct tracer *tracer, pid_t tid, unsigned type, void *buffer,
			      size_t size);
};

/*
 * From now on reads of memory and of registers go through `tracer`. The caller owns that, and
 * must set NULL here before freeing it.
 */
void live_target_set_tracer(struct target *target, struct tracer *tracer);

/*
 * Takes a descriptor of the process's memory, in place of any from before. It is used where Yama
 * admits the tracer but not us, as to a child whose parent has exited. Only one thread may call.
 */
void live_target_lend_memory(struct target *target, int fd);

#endif
