/* SPDX-License-Identifier: BSD-2-Clause */
/* The state of a core target, which core.c fills and the other operations answer from. */
#ifndef TARGET_CORE_CORE_PRIVATE_H
#define TARGET_CORE_CORE_PRIVATE_H

#include "files/sysroot.h"
#include "target/core/objects.h"
#include "target/target.h"

struct core_target {
	struct target target;
	struct final_state final_state;
	struct core_file file;
	const struct arch *arch; /* or NULL */
	struct core_notes notes;
	region_vector regions;
	struct core_objects objects;
	struct sysroot sysroot;
	uint64_t download_deadline;
};

static inline struct core_target *core_of(struct target *target)
{
	return (struct core_target *)target;
}

/* Each is described at the target_*() call of its name. */
int core_open_snapshot(struct target *target, struct mappings *mappings,
		       struct snapshot **snapshot);
int core_exec_strings(struct target *target, enum exec_strings which, char **text, size_t *size);
ssize_t core_threads(struct target *target, pid_t *tids, size_t max);
int core_thread_name(struct target *target, pid_t tid, char name[PROC_THREAD_NAME_MAX]);
int core_thread_state(struct target *target, pid_t tid);
int core_thread_syscall(struct target *target, pid_t tid, struct raw_syscall *call);
pid_t core_outer_tid(struct target *target, pid_t inner_tid);
int core_stack_addr(struct target *target, pid_t tid, uint64_t *addr);
int core_get_regs(struct target *target, pid_t tid, struct proc_regs *regs);
ssize_t core_get_regset(struct target *target, pid_t tid, unsigned type, void *buffer, size_t size);
int core_get_reg(struct target *target, proc_reg_t reg, unsigned long *value);

#endif
