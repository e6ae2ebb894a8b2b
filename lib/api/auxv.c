/* SPDX-License-Identifier: BSD-2-Clause */
/* The auxiliary vector. Each layout has a copy, so it is still known once the process is gone. */
#include <inttypes.h>

#include "api/api.h"

/* A read-only handle is not told of an exec, which brings a new vector. */
static int copy_auxv(struct proc_handle *handle, struct auxv *auxv)
{
	int error = need_process(handle);
	if (error < 0)
		return error;

	SCOPED_VIEW(view, handle->space);
	error = handle->control == NULL ? view_refresh_for_objects(&view) : 0;
	*auxv = view.layout->auxv;
	if (error == 0 && auxv->count == 0)
		return fail(ENODATA, "the auxiliary vector of process %d cannot be read",
			    handle->target->pid);
	return error;
}

EXPORT ssize_t proc_get_auxv(struct proc_handle *handle, GElf_auxv_t *entries, size_t max)
{
	if (entries == NULL && max != 0)
		return api_result(fail_null());
	struct auxv auxv;
	int error = copy_auxv(handle, &auxv);
	if (error < 0)
		return api_result(error);

	for (size_t i = 0; i < max && i < auxv.count; i++)
		entries[i] = auxv.entries[i];
	return (ssize_t)auxv.count;
}

EXPORT int proc_get_auxval(struct proc_handle *handle, uint64_t type, uint64_t *value)
{
	struct auxv auxv;
	int error = value != NULL ? copy_auxv(handle, &auxv) : fail_null();
	if (error < 0)
		return api_result(error);

	for (size_t i = 0; i < auxv.count; i++) {
		if (auxv.entries[i].a_type == type) {
			*value = auxv.entries[i].a_un.a_val;
			return 0;
		}
	}
	return api_result(fail(ENOENT, "the auxiliary vector has no entry of type %" PRIu64, type));
}
