/* SPDX-License-Identifier: BSD-2-Clause */
/* A thread's name and state. */
#include "api/api.h"
#include "base/text.h"

/* Returns the id that `tid` stands for, or a negative errno. */
static pid_t real_tid(struct proc_handle *handle, pid_t tid)
{
	if (handle == NULL)
		return fail_null();
	if (tid < 0)
		return fail(ESRCH, "%d is not the id of a thread", tid);
	if (tid == 0 && (tid = proc_stopped_thread(handle)) < 0)
		return -errno;
	return tid;
}

EXPORT int proc_get_thread_name(struct proc_handle *handle, pid_t tid, char *name, size_t size)
{
	char whole[PROC_THREAD_NAME_MAX];
	tid = name != NULL || size == 0 ? real_tid(handle, tid) : fail_null();
	int error = tid < 0 ? tid : target_thread_name(handle->target, tid, whole);
	if (error == 0)
		text_copy(name, size, whole);
	return api_result(error);
}

EXPORT int proc_get_thread_state(struct proc_handle *handle, pid_t tid)
{
	tid = real_tid(handle, tid);
	return api_result(tid < 0 ? tid : target_thread_state(handle->target, tid));
}
