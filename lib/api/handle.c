/* SPDX-License-Identifier: BSD-2-Clause */
/* Opening and closing a handle. */
#include <string.h>

#include "api/api.h"

int api_copy_options(void *to, size_t size, const void *from)
{
	memset(to, 0, size);
	if (from == NULL)
		return 0;

	size_t given;
	memcpy(&given, from, sizeof(given));
	if (given < sizeof(given) || given > 4 * KIB)
		return fail(EINVAL, "the options' size is %zu; set it to their sizeof", given);
	for (size_t i = size; i < given; i++)
		if (((const char *)from)[i] != 0)
			return fail(ENOTSUP, "an option is set that this version does not know");
	memcpy(to, from, MIN(size, given));
	return 0;
}

int handle_create(struct space *space, int flags, struct proc_handle **handle)
{
	struct proc_handle *created = calloc(1, sizeof(*created));
	if (created == NULL) {
		space_destroy(space);
		return fail_memory();
	}

	const struct process *process = space_process(space);
	created->pid = process != NULL ? process->pid : 0;
	created->flags = flags;
	created->space = space;
	prmaps_init(&created->prmaps);
	*handle = created;
	return 0;
}

static int open_pid(pid_t pid, const struct proc_options *given, struct proc_handle **handle)
{
	struct proc_options options;
	int error = api_copy_options(&options, sizeof(options), given);
	if (error < 0)
		return error;
	if (pid <= 0)
		return fail(EINVAL, "%d is not a process id", pid);
	if ((options.flags & PATTACH_RDONLY) == 0)
		return fail(ENOTSUP, "only read-only handles are supported");

	struct space *space;
	error = space_create_live(pid, &options, &space);
	return error < 0 ? error : handle_create(space, options.flags, handle);
}

EXPORT struct proc_handle *proc_open_pid(pid_t pid, const struct proc_options *options)
{
	struct proc_handle *handle = NULL;
	int error = open_pid(pid, options, &handle);
	return error < 0 ? api_null(error) : handle;
}

EXPORT int proc_attach(pid_t pid, int flags, struct proc_handle **handle)
{
	if (handle == NULL)
		return api_errno(fail_null());
	*handle = NULL;
	struct proc_options options = { .size = sizeof(options), .flags = flags };
	return api_errno(open_pid(pid, &options, handle));
}

EXPORT int proc_detach(struct proc_handle *handle, int reason)
{
	(void)reason;
	if (handle == NULL)
		return api_errno(fail_null());
	prmaps_deinit(&handle->prmaps);
	space_destroy(handle->space);
	free(handle);
	return 0;
}

EXPORT void proc_free(struct proc_handle *handle)
{
	if (handle != NULL)
		proc_detach(handle, 0);
}

EXPORT pid_t proc_getpid(struct proc_handle *handle)
{
	return api_result(handle != NULL ? handle->pid : fail_null());
}

EXPORT int proc_getflags(struct proc_handle *handle)
{
	return handle != NULL ? atomic_load(&handle->flags) : api_result(fail_null());
}

EXPORT int proc_setflags(struct proc_handle *handle, int mask)
{
	if (handle == NULL)
		return api_errno(fail_null());
	atomic_fetch_or(&handle->flags, mask);
	return 0;
}

EXPORT int proc_clearflags(struct proc_handle *handle, int mask)
{
	if (handle == NULL)
		return api_errno(fail_null());
	atomic_fetch_and(&handle->flags, ~mask);
	return 0;
}

EXPORT int proc_getmodel(struct proc_handle *handle)
{
	if (handle == NULL)
		return api_result(fail_null());
	SCOPED_VIEW(view, handle->space);
	return view.layout->word_size == 4 ? PR_MODEL_ILP32 : PR_MODEL_LP64;
}

EXPORT int proc_state(struct proc_handle *handle)
{
	if (handle == NULL)
		return api_result(fail_null());
	return space_process(handle->space) != NULL ? PS_RUN : PS_IDLE;
}

EXPORT int proc_read(struct proc_handle *handle, void *buffer, size_t size, size_t addr)
{
	if (handle == NULL || (buffer == NULL && size > 0))
		return api_result(fail_null());
	const struct process *process = space_process(handle->space);
	if (process == NULL)
		return api_result(fail(ESRCH, "this handle has no process"));
	if (size == 0)
		return 0;
	return api_result((int)process_read(process, addr, buffer, MIN(size, INT_MAX)));
}
