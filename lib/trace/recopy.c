/* SPDX-License-Identifier: BSD-2-Clause */
#include "trace/recopy.h"

#include "arch/kernel_regs.h"
#include "control/copier.h"
#include "trace/process.h"

static size_t read_process(const void *arg, uint64_t addr, void *bytes, size_t size)
{
	const struct trace_process *process = arg;
	ssize_t got = size > 0 ? target_read(space_target(process->space), addr, bytes, size) : 0;
	return (size_t)MAX(got, 0);
}

static size_t pointer_size(enum proc_abi abi)
{
	return abi == kernel_regs.compat.abi   ? kernel_regs.compat.pointer_size
	       : abi == kernel_regs.marked.abi ? kernel_regs.marked.pointer_size
					       : kernel_regs.native.pointer_size;
}

struct raw_record *recopy_inputs(const struct trace_process *process,
				 const struct syscall_plan *plan, const struct raw_record *entry,
				 const struct raw_record *latest)
{
	unsigned lacking = 0;
	FOR_EACH_ITEM(item, latest)
		if (item->source < PROC_MAX_ARGS && item->end == PROC_DATA_UNREADABLE &&
		    plan->copies[item->source].at_exit == PROC_COPY_AT_ENTRY)
			lacking |= 1U << item->source;
	struct raw_record *patch = lacking != 0 ? malloc(MAX_RAW_RECORD) : NULL;
	if (patch == NULL)
		return NULL;

	*patch = (struct raw_record){ .size = sizeof(*patch) };
	const struct thread_memory memory = { entry->tid, pointer_size(entry->abi), read_process,
					      process, NULL };
	for (size_t i = 0; i < PROC_MAX_ARGS; i++)
		if ((lacking >> i & 1) != 0)
			record_copy_argument(patch, &memory, &plan->copies[i], entry->values, i,
					     UINT64_MAX);
	return patch;
}
