/* SPDX-License-Identifier: BSD-2-Clause */
/* Names to probe sites. */
#include "probe/resolve.h"
#include "api/object_query.h"

/* Replaces a special pointer such as PROC_THE_LOADER by a name, as probe/ knows only names. */
static int resolve_special_name(struct proc_handle *handle, const char **name,
				char text[OBJECT_NAME_MAX])
{
	if (!is_special_name(*name))
		return 0;

	SCOPED_VIEW(view, handle->space);
	struct module *module;
	int error = object_query_find(PLAIN_QUERY(*name), &view, &module);
	if (error < 0)
		return error == -ENOENT ? -ENXIO : error;
	object_name_format(text, module->info.lmid, module->info.path);
	*name = text;
	return 0;
}

EXPORT int proc_resolve(struct proc_handle *handle, const char *probe,
			const struct proc_resolve_options *given, proc_site_f *visit, void *arg)
{
	if (handle == NULL || probe == NULL || visit == NULL)
		return api_result(fail_null());
	struct proc_resolve_options options;
	char from[OBJECT_NAME_MAX];
	int error = api_copy_options(&options, sizeof(options), given);
	if (error == 0 && (options.flags & ~(uint64_t)PROC_RESOLVE_NO_PREFIX) != 0)
		error = fail(ENOTSUP, "a flag is set that this version does not know");
	if (error == 0)
		error = resolve_special_name(handle, &options.from, from);
	if (error < 0)
		return api_result(error);

	const struct resolve_request request = {
		.probe = probe,
		.from = options.from,
		.only = options.only != NULL ? module_from_proc_object(options.only) : NULL,
		.no_prefix = (options.flags & PROC_RESOLVE_NO_PREFIX) != 0,
		.visit = visit,
		.arg = arg,
	};
	int verdict;
	error = resolve(handle->space, &request, &verdict);
	return error < 0 ? api_result(error) : verdict;
}
