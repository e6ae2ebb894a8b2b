/* SPDX-License-Identifier: BSD-2-Clause */
/* Stacks. */
#include "space/stack.h"
#include "api/api.h"

EXPORT ssize_t proc_unwind(struct proc_handle *handle, pid_t tid, struct proc_addr *frames,
			   size_t max, enum proc_stack_end *end)
{
	if (handle == NULL || (frames == NULL && max > 0))
		return api_result(fail_null());

	struct proc_regs regs;
	if (proc_get_regs(handle, tid, &regs) != 0)
		return -1;

	enum proc_stack_end reason;
	ssize_t count = stack_walk(handle->space, &regs, frames, max, &reason);
	if (count >= 0 && end != NULL)
		*end = reason;
	return api_count(count);
}
