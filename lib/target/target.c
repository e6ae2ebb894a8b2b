/* SPDX-License-Identifier: BSD-2-Clause */
#include "target/target.h"

#include <sys/wait.h>

#include "base/error.h"

static int fail_no_process(const struct target *target)
{
	const char *lack = target->ops->lack;
	return fail(ESRCH, "%s", lack != NULL ? lack : "this handle has no process");
}

void target_destroy(struct target *target)
{
	if (target != NULL)
		target->ops->destroy(target);
}

int target_open_snapshot(struct target *target, struct mappings *mappings,
			 struct snapshot **snapshot)
{
	return target->ops->open_snapshot(target, mappings, snapshot);
}

int target_need_process(const struct target *target)
{
	return target->pid != 0 ? 0 : fail_no_process(target);
}

int target_need_memory(const struct target *target)
{
	return target_has_memory(target) ? 0 : fail_no_process(target);
}

ssize_t target_read(struct target *target, uint64_t addr, void *buffer, size_t size)
{
	if (!target_has_memory(target))
		return fail_no_process(target);
	return size != 0 ? target->ops->read(target, addr, buffer, size) : 0;
}

static ssize_t read_memory(void *target, uint64_t addr, void *buffer, size_t size)
{
	return target_read(target, addr, buffer, size);
}

struct memory target_memory(struct target *target, size_t word_size)
{
	return (struct memory){ target_has_memory(target) ? read_memory : NULL, target, word_size };
}

int target_exec_strings(struct target *target, enum exec_strings which, char **text, size_t *size)
{
	return target->ops->exec_strings != NULL
		       ? target->ops->exec_strings(target, which, text, size)
		       : fail_no_process(target);
}

ssize_t target_threads(struct target *target, pid_t *tids, size_t max)
{
	return target->ops->threads != NULL ? target->ops->threads(target, tids, max)
					    : fail_no_process(target);
}

int target_thread_name(struct target *target, pid_t tid, char name[PROC_THREAD_NAME_MAX])
{
	return target->ops->thread_name != NULL ? target->ops->thread_name(target, tid, name)
						: fail_no_process(target);
}

int target_thread_state(struct target *target, pid_t tid)
{
	return target->ops->thread_state != NULL ? target->ops->thread_state(target, tid)
						 : fail_no_process(target);
}

int target_thread_syscall(struct target *target, pid_t tid, struct raw_syscall *call)
{
	return target->ops->thread_syscall != NULL ? target->ops->thread_syscall(target, tid, call)
						   : fail_no_process(target);
}

pid_t target_outer_tid(struct target *target, pid_t inner_tid)
{
	return target->ops->outer_tid != NULL ? target->ops->outer_tid(target, inner_tid)
					      : fail_no_process(target);
}

int target_stack_addr(struct target *target, pid_t tid, uint64_t *addr)
{
	return target->ops->stack_addr != NULL ? target->ops->stack_addr(target, tid, addr)
					       : fail_no_process(target);
}

bool target_has_exited(struct target *target)
{
	return target_can_change(target) && target_threads(target, NULL, 0) == -ESRCH;
}

int target_get_regs(struct target *target, pid_t tid, struct proc_regs *regs)
{
	return target->ops->get_regs != NULL ? target->ops->get_regs(target, tid, regs)
					     : fail_no_process(target);
}

ssize_t target_get_regset(struct target *target, pid_t tid, unsigned type, void *buffer,
			  size_t size)
{
	return target->ops->get_regset != NULL
		       ? target->ops->get_regset(target, tid, type, buffer, size)
		       : fail_no_process(target);
}

int target_get_reg(struct target *target, proc_reg_t reg, unsigned long *value)
{
	return target->ops->get_reg != NULL ? target->ops->get_reg(target, reg, value)
					    : target_refuse_control(target);
}

pid_t target_stopped_thread(const struct target *target)
{
	if (target->final_state == NULL)
		return target_refuse_control(target);
	return target->final_state->tid != 0
		       ? target->final_state->tid
		       : fail(ENODATA, "the record of the process's threads is lost");
}

int target_status(const struct target *target, const lwpstatus_t **status)
{
	pid_t tid = target_stopped_thread(target);
	if (tid < 0)
		return tid;
	*status = &target->final_state->status;
	return 0;
}

int target_wait_status(const struct target *target)
{
	pid_t tid = target_stopped_thread(target);
	if (tid < 0)
		return tid;
	const struct proc_core_info *info = &target->final_state->info;
	if (info->signal == 0 || (info->flags & PROC_CORE_BY_DEBUGGER))
		return fail(ENODATA, "the process had not ended, so it has no wait status");
	return info->signal | WCOREFLAG;
}

int target_refuse_control(const struct target *target)
{
	return target->ops->refuse_control != NULL ? target->ops->refuse_control(target)
						   : fail_no_process(target);
}

int target_open_root(struct target *target, struct owned_root *root)
{
	root->root = *HOST_ROOT;
	return target->ops->open_root != NULL ? target->ops->open_root(target, root) : 0;
}

int target_mapping_path(struct target *target, const struct mapping *mapping, char path[PATH_MAX])
{
	return target->ops->mapping_path != NULL
		       ? target->ops->mapping_path(target, mapping, path)
		       : fail(ENOENT, "no path leads to %s", mapping->path);
}

int target_open_mapped_file(struct target *target, const struct mapping *mapping)
{
	return target->ops->open_mapped_file != NULL
		       ? target->ops->open_mapped_file(target, mapping)
		       : fail(ENOENT, "%s cannot be opened", mapping->path);
}

int target_open_perf_map(struct target *target, struct perf_map_search *search)
{
	return target->ops->open_perf_map != NULL ? target->ops->open_perf_map(target, search)
						  : -ENOENT;
}
