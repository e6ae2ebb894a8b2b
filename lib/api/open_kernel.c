/* SPDX-License-Identifier: BSD-2-Clause */
/* A handle on the running kernel. */
#include "api/api.h"
#include "target/kernel/kernel.h"

static int open_kernel(const char *vmlinux, const struct proc_options *given,
		       struct proc_handle **handle)
{
	struct proc_options options;
	struct target *target;
	int error = api_copy_open_options(&options, given);
	if (error == 0)
		error = kernel_target_create(vmlinux, &options, &target);
	return error != 0 ? error : handle_create(target, &options, handle);
}

EXPORT struct proc_handle *proc_open_kernel(const char *vmlinux, const struct proc_options *options)
{
	struct proc_handle *handle = NULL;
	int error = open_kernel(vmlinux, options, &handle);
	return error < 0 ? api_null(error) : handle;
}
