/* SPDX-License-Identifier: BSD-2-Clause */
/* A handle on a core file. */
#include "api/api.h"
#include "target/core/core.h"

static int open_core(const char *path, const struct proc_options *given,
		     struct proc_handle **handle)
{
	struct proc_options options;
	struct target *target;
	int error = path != NULL ? api_copy_open_options(&options, given) : fail_null();
	if (error == 0)
		error = core_target_create(path, &options, &target);
	return error != 0 ? error : handle_create(target, &options, handle);
}

EXPORT struct proc_handle *proc_open_core(const char *path, const struct proc_options *options)
{
	struct proc_handle *handle = NULL;
	int error = open_core(path, options, &handle);
	return error < 0 ? api_null(error) : handle;
}

EXPORT int proc_get_core_info(struct proc_handle *handle, struct proc_core_info *info)
{
	if (handle == NULL || info == NULL)
		return api_result(fail_null());
	if (info->size < sizeof(info->size) || info->size > 4 * KIB)
		return api_result(fail(
			EINVAL, "the information's size is %zu; set it to its sizeof", info->size));
	if (handle->target->final_state == NULL)
		return api_result(fail(ENODATA, "this handle has no core file"));

	struct proc_core_info whole = handle->target->final_state->info;
	whole.size = info->size;
	api_copy_results(info, info->size, &whole, sizeof(whole), 1);
	return 0;
}
