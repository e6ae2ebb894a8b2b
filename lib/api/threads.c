/* SPDX-License-Identifier: BSD-2-Clause */
/* A thread's name, state and system call. */
#include "api/api.h"
#include "base/text.h"
#include "space/thread_syscall.h"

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

EXPORT int proc_get_thread_syscall(struct proc_handle *handle, pid_t tid,
				   struct proc_thread_syscall *call, size_t call_size)
{
	tid = call != NULL ? real_tid(handle, tid) : fail_null();
	if (tid < 0)
		return api_result(tid);
	if (call_size < offsetof(struct proc_thread_syscall, resumes))
		return api_result(fail(EINVAL,
				       "call_size is %zu; pass sizeof(struct proc_thread_syscall)",
				       call_size));

	SCOPED_VIEW(view, handle->space);
	struct proc_thread_syscall whole;
	int found = thread_syscall_get(&view, tid, &whole);
	if (found > 0)
		api_copy_results(call, call_size, &whole, sizeof(whole), 1);
	return api_result(found);
}
