/* SPDX-License-Identifier: BSD-2-Clause */
/* What the notes of a core say. A truncated core may have lost any of it. The target owns this. */
#ifndef TARGET_CORE_NOTES_H
#define TARGET_CORE_NOTES_H

#include "arch/core_regs.h"
#include "target/auxv.h"
#include "target/core/core_file.h"

#define COMMAND_SIZE 16
#define ARGS_SIZE    80

/* Where the file has one set of a thread's registers. It is read only on request. */
struct core_regset {
	uint64_t core_offset;
	uint32_t size;
	uint32_t type; /* NT_* */
};

struct core_thread {
	pid_t tid;
	size_t first_reg;    /* in the notes' `regs` */
	size_t first_regset; /* in their `regsets` */
	size_t regset_count;
};

/* The signal that killed the process, or at which a debugger had stopped it. */
struct core_signal {
	int number; /* or 0 */
	int code;
	pid_t sender;	     /* or 0 */
	uint64_t fault_addr; /* or PROC_UNKNOWN */
};

struct core_notes {
	pid_t pid; /* or 0 */
	char command[COMMAND_SIZE + 1];
	char args[ARGS_SIZE + 1];
	struct core_signal signal;
	bool by_debugger;

	VECTOR(pid_t) tids; /* as written: the one that caused the dump comes first */
	VECTOR(struct core_thread) threads; /* by id */
	VECTOR(uint64_t) regs;
	VECTOR(struct core_regset) regsets;
	struct core_regset shared_regset; /* its `size` is 0 if there is none */

	struct auxv auxv;      /* its `count` is 0 if there is none */
	struct mappings files; /* NT_FILE: only their addresses, offsets and paths */
};

/*
 * `layout` is NULL for a processor whose registers are not known. Call core_notes_deinit() also
 * after a failure.
 */
int core_notes_init(struct core_notes *notes, const struct core_file *core,
		    const struct core_regs *layout);
void core_notes_deinit(struct core_notes *notes);

/* Returns NULL if there is no such thread. */
const struct core_thread *core_notes_thread(const struct core_notes *notes, pid_t tid);

/* Returns NULL if the thread has no set of that type. */
const struct core_regset *core_notes_regset(const struct core_notes *notes,
					    const struct core_thread *thread, unsigned type);

#endif
