/* SPDX-License-Identifier: BSD-2-Clause */
/* Strings in a target, its arguments and its environment. */
#include <string.h>

#include "api/api.h"
#include "space/environment.h"

/* proc_read() also finishes a step that proc_bkptexec() has put off. */
static ssize_t read_as_client(void *handle, uint64_t addr, void *buffer, size_t size)
{
	int got = proc_read(handle, buffer, size, addr);
	return got >= 0 ? got : -errno;
}

EXPORT ssize_t proc_read_string(struct proc_handle *handle, char *buffer, size_t size,
				uint64_t addr, enum proc_string_end *end)
{
	if (handle == NULL || buffer == NULL)
		return api_result(fail_null());
	if (size == 0)
		return api_result(fail(EINVAL, "the buffer has no room for a terminator"));

	enum proc_string_end unwanted;
	const struct memory memory = { .read = read_as_client, .source = handle };
	return api_count(
		memory_read_bounded(&memory, addr, buffer, size, end != NULL ? end : &unwanted));
}

static int visit_strings(const char *text, size_t size, proc_string_f *visit, void *arg)
{
	int result = 0;
	for (size_t at = 0; result == 0 && at < size; at += strlen(text + at) + 1)
		result = visit(arg, text + at);
	return result;
}

EXPORT int proc_visit_args(struct proc_handle *handle, proc_string_f *visit, void *arg)
{
	if (handle == NULL || visit == NULL)
		return api_result(fail_null());
	AUTO_FREE char *text = NULL;
	size_t size;
	int error = target_exec_strings(handle->target, EXEC_ARGUMENTS, &text, &size);
	return error != 0 ? api_result(error) : visit_strings(text, size, visit, arg);
}

static int read_environment(struct proc_handle *handle, enum proc_env which, char **text,
			    size_t *size)
{
	if (which == PROC_ENV_INITIAL)
		return target_exec_strings(handle->target, EXEC_ENVIRONMENT, text, size);
	if (which != PROC_ENV_CURRENT)
		return fail(EINVAL, "%d is not an enum proc_env", (int)which);
	SCOPED_VIEW(view, handle->space);
	return environment_read(&view, text, size);
}

EXPORT int proc_visit_env(struct proc_handle *handle, enum proc_env which, proc_string_f *visit,
			  void *arg)
{
	AUTO_FREE char *text = NULL;
	size_t size;
	int error = visit != NULL ? need_memory(handle) : fail_null();
	if (error == 0)
		error = read_environment(handle, which, &text, &size);
	return error != 0 ? api_result(error) : visit_strings(text, size, visit, arg);
}
