/* SPDX-License-Identifier: BSD-2-Clause */
/* A handle on a file that is not run. */
#include "api/api.h"
#include "target/file/dependencies.h"

static int open_file(const char *path, const struct proc_options *given,
		     struct proc_handle **handle)
{
	if (path == NULL)
		return fail_null();
	struct proc_options options;
	struct layout *layout;
	int error = api_copy_open_options(&options, given);
	if (error == 0)
		error = layout_create(&layout);
	if (error != 0)
		return error;

	error = dependencies_load(layout, path, &options);
	if (error < 0) {
		layout_destroy(layout);
		return error;
	}

	struct space *space;
	error = space_create_fixed(layout, &options, &space);
	return error < 0 ? error : handle_create(space, options.flags, handle);
}

EXPORT struct proc_handle *proc_open_file(const char *path, const struct proc_options *options)
{
	struct proc_handle *handle = NULL;
	int error = open_file(path, options, &handle);
	return error < 0 ? api_null(error) : handle;
}
