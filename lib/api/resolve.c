/* SPDX-License-Identifier: BSD-2-Clause */
/* Names to probe sites. */
#include "probe/resolve.h"
#include "api/api.h"

EXPORT int proc_resolve(struct proc_handle *handle, const char *probe,
			const struct proc_resolve_options *given, proc_site_f *visit, void *arg)
{
	if (handle == NULL || probe == NULL || visit == NULL)
		return api_result(fail_null());
	struct proc_resolve_options options;
	int error = api_copy_options(&options, sizeof(options), given);
	if (error < 0)
		return api_result(error);

	const struct request request = {
		.probe = probe,
		.from = options.from,
		.only = options.only != NULL ? module_of(options.only) : NULL,
		.visit = visit,
		.arg = arg,
	};
	int verdict;
	error = resolve(handle->space, &request, &verdict);
	return error < 0 ? api_result(error) : verdict;
}
