/* SPDX-License-Identifier: BSD-2-Clause */
/* An object's types. */
#include "api/object_query.h"

EXPORT struct ctf_dict *proc_name2ctf(struct proc_handle *handle, const char *object)
{
	if (handle == NULL || object == NULL)
		return api_null(fail_null());

	SCOPED_VIEW(view, handle->space);
	struct module *module;
	struct ctf_dict *dict = NULL;
	int error = object_query_find(PLAIN_QUERY(object), &view, &module);
	if (error == 0 && module->object == NULL)
		error = fail(ENOENT, "%s cannot be read: %s", module->info.path,
			     module->info.problem);
	if (error == 0)
		error = type_dicts_get(&handle->type_dicts, module->object, module->info.path,
				       &dict);
	return error < 0 ? api_null(error) : dict;
}
