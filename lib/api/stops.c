/* SPDX-License-Identifier: BSD-2-Clause */
/* Running and stopping a target, and what a stop was about. */
#include <string.h>

#include "api/api.h"
#include "base/text.h"
#include "control/client/control.h"

EXPORT int proc_state(struct proc_handle *handle)
{
	if (handle == NULL)
		return api_result(fail_null());
	if (handle->control != NULL)
		return control_need_owner(handle->control) < 0 ? PS_LOST
							       : control_state(handle->control);
	return handle->target->state;
}

EXPORT int proc_continue(struct proc_handle *handle)
{
	int error = need_control(handle);
	return api_result(error < 0 ? error : control_continue(handle->control));
}

EXPORT int proc_stop(struct proc_handle *handle)
{
	int error = need_control(handle);
	return api_result(error < 0 ? error : control_stop(handle->control));
}

EXPORT int proc_wstatus(struct proc_handle *handle)
{
	int error = need_control(handle);
	int state = error < 0 ? error : control_wait(handle->control);

	/* libdtrace tests errno alone, and never clears it. */
	if (state >= 0 && errno == EINTR)
		errno = 0;
	return api_result(state);
}

EXPORT int proc_event_fd(struct proc_handle *handle)
{
	int error = need_control(handle);
	return api_result(error < 0 ? error : control_event_fd(handle->control));
}

EXPORT int proc_getwstat(struct proc_handle *handle)
{
	if (handle != NULL && handle->control == NULL)
		return api_result(target_wait_status(handle->target));
	int error = need_control(handle);
	return api_result(error < 0 ? error : control_wait_status(handle->control));
}

static int get_status(struct proc_handle *handle, const lwpstatus_t **status)
{
	if (handle != NULL && handle->control == NULL)
		return target_status(handle->target, status);
	int error = need_control(handle);
	return error < 0 ? error : control_status(handle->control, status);
}

EXPORT const lwpstatus_t *proc_getlwpstatus(struct proc_handle *handle)
{
	const lwpstatus_t *status = NULL;
	int error = get_status(handle, &status);
	return error < 0 ? api_null(error) : status;
}

EXPORT pid_t proc_stopped_thread(struct proc_handle *handle)
{
	if (handle != NULL && handle->control == NULL)
		return api_result(target_stopped_thread(handle->target));
	int error = need_control(handle);
	return api_result(error < 0 ? error : control_stopped_thread(handle->control));
}

EXPORT ssize_t proc_threads(struct proc_handle *handle, pid_t *tids, size_t max)
{
	if (handle == NULL || (tids == NULL && max > 0))
		return api_result(fail_null());
	return api_count(target_threads(handle->target, tids, max));
}

EXPORT char *proc_signame(int signal, char *name, size_t size)
{
	if (name == NULL)
		return api_null(fail_null());
	text_copy(name, size, strsignal(signal));
	return name;
}

EXPORT int proc_set_stops(struct proc_handle *handle, unsigned stops)
{
	const unsigned known = PROC_STOP_SYSENTRY | PROC_STOP_SYSEXIT | PROC_STOP_THREADS |
			       PROC_STOP_LOADER | PROC_STOP_CHILDREN | PROC_STOP_THREAD_ONLY |
			       PROC_STOP_JOB_CONTROL;
	int error = need_control(handle);
	if (error == 0 && (stops & ~known) != 0)
		error = fail(EINVAL, "%#x is not a set of PROC_STOP_* flags", stops);
	return api_result(error < 0 ? error : control_set_stops(handle->control, stops));
}

EXPORT int proc_get_syscall(struct proc_handle *handle, struct proc_syscall *call)
{
	struct proc_syscall_id id;
	int error = call == NULL ? fail_null() : need_control(handle);
	return api_result(error < 0 ? error : control_syscall(handle->control, call, &id));
}

EXPORT int proc_get_syscall_id(struct proc_handle *handle, struct proc_syscall_id *id,
			       size_t id_size)
{
	struct proc_syscall call;
	struct proc_syscall_id whole;
	int error = id == NULL ? fail_null() : need_control(handle);
	if (error == 0)
		error = control_syscall(handle->control, &call, &whole);
	if (error == 0)
		api_copy_results(id, id_size, &whole, sizeof(whole), 1);
	return api_result(error);
}
