/* SPDX-License-Identifier: BSD-2-Clause */
/* The calls of libproc/registers.h. */
#include "api/api.h"
#include "arch/named_regs.h"

static ssize_t get_regset(const struct regset_access *access, unsigned type, void *buffer,
			  size_t size)
{
	ssize_t result = proc_get_regset(access->owner, access->tid, type, buffer, size);
	return result >= 0 ? result : -errno;
}

static int set_regset(const struct regset_access *access, unsigned type, const void *buffer,
		      size_t size)
{
	return proc_set_regset(access->owner, access->tid, type, buffer, size) == 0 ? 0 : -errno;
}

struct regset_access handle_regsets(struct proc_handle *handle, pid_t tid)
{
	return (struct regset_access){ get_regset, set_regset, handle, tid };
}

struct thread {
	struct regset_access sets;
	const struct named_regs *table;
};

/* `has_arguments` is whether the caller's other pointers are set. */
static int thread_init(struct thread *thread, struct proc_handle *handle, pid_t tid,
		       bool has_arguments)
{
	int error = has_arguments ? need_memory(handle) : fail_null();
	if (error != 0)
		return error;

	SCOPED_VIEW(view, handle->space);
	const struct arch *arch = view.layout->arch;
	if (arch == NULL || arch->named_regs == NULL)
		return fail(ENOTSUP, "the registers of %s are not known", arch_label(arch));
	*thread = (struct thread){ handle_regsets(handle, tid), arch->named_regs };
	return 0;
}

EXPORT int proc_visit_registers(struct proc_handle *handle, pid_t tid, proc_register_f *visit,
				void *arg)
{
	struct thread thread;
	int result = 0;
	int error = thread_init(&thread, handle, tid, visit != NULL);
	if (error == 0)
		error = named_regs_visit(thread.table, &thread.sets, visit, arg, &result);
	return error < 0 ? api_result(error) : result;
}

EXPORT ssize_t proc_read_register(struct proc_handle *handle, pid_t tid, const char *name,
				  void *buffer, size_t size)
{
	struct thread thread;
	struct reg_range range;
	int error = thread_init(&thread, handle, tid, name != NULL && buffer != NULL);
	if (error == 0)
		error = named_regs_find(thread.table, name, &range);
	return api_count(error != 0 ? error : named_regs_read(range, &thread.sets, buffer, size));
}

EXPORT int proc_write_register(struct proc_handle *handle, pid_t tid, const char *name,
			       const void *buffer, size_t size)
{
	struct thread thread;
	struct reg_range range;
	int error = thread_init(&thread, handle, tid, name != NULL && buffer != NULL);
	if (error == 0)
		error = named_regs_find(thread.table, name, &range);
	return api_result(error != 0 ? error : named_regs_write(range, &thread.sets, buffer, size));
}

EXPORT ssize_t proc_read_registers(struct proc_handle *handle, pid_t tid, unsigned first,
				   unsigned count, void *buffer, size_t size)
{
	struct thread thread;
	struct reg_range range;
	int error = thread_init(&thread, handle, tid, buffer != NULL);
	if (error == 0)
		error = named_regs_range(thread.table, first, count, &range);
	return api_count(error != 0 ? error : named_regs_read(range, &thread.sets, buffer, size));
}

EXPORT int proc_write_registers(struct proc_handle *handle, pid_t tid, unsigned first,
				unsigned count, const void *buffer, size_t size)
{
	struct thread thread;
	struct reg_range range;
	int error = thread_init(&thread, handle, tid, buffer != NULL);
	if (error == 0)
		error = named_regs_range(thread.table, first, count, &range);
	return api_result(error != 0 ? error : named_regs_write(range, &thread.sets, buffer, size));
}
