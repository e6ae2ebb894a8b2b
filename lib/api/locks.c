/* SPDX-License-Identifier: BSD-2-Clause */
/* The calls of libproc/locks.h. */
#include "api/api.h"
#include "space/lock_wait.h"

EXPORT int proc_identify_wait(struct proc_handle *handle, const char *syscall,
			      const uint64_t args[PROC_MAX_ARGS], const struct proc_addr *frames,
			      size_t frame_count, struct proc_wait *wait, size_t wait_size)
{
	if (handle == NULL || args == NULL || wait == NULL || (frames == NULL && frame_count > 0))
		return api_result(fail_null());
	if (wait_size <= offsetof(struct proc_wait, wakes_at_unlock))
		return api_result(
			fail(EINVAL, "wait_size is %zu; pass sizeof(struct proc_wait)", wait_size));

	SCOPED_VIEW(view, handle->space);
	struct proc_wait whole;
	int error = lock_wait_identify(&view, syscall != NULL ? syscall : "", args, frames,
				       frame_count, &whole);
	if (error == 0)
		api_copy_results(wait, wait_size, &whole, sizeof(whole), 1);
	return api_result(error);
}

EXPORT pid_t proc_get_lock_owner(struct proc_handle *handle, const struct proc_wait *wait)
{
	int error = wait != NULL ? need_memory(handle) : fail_null();
	if (error != 0)
		return api_result(error);
	SCOPED_VIEW(view, handle->space);
	return api_result(lock_wait_owner(&view, wait));
}
