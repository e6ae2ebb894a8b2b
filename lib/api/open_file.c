/* SPDX-License-Identifier: BSD-2-Clause */
/* A handle on a file that is not run. */
#include "api/api.h"
#include "target/file/file.h"

static int open_file(const char *path, const struct proc_options *given,
		     struct proc_handle **handle)
{
	if (path == NULL)
		return fail_null();
	struct proc_options options;
	struct target *target;
	int error = api_copy_open_options(&options, given);
	if (error == 0)
		error = file_target_create(path, &options, &target);
	return error != 0 ? error : handle_create(target, &options, handle);
}

EXPORT struct proc_handle *proc_open_file(const char *path, const struct proc_options *options)
{
	struct proc_handle *handle = NULL;
	int error = open_file(path, options, &handle);
	return error < 0 ? api_null(error) : handle;
}
