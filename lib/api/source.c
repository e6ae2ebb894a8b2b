/* SPDX-License-Identifier: BSD-2-Clause */
/* Addresses to source positions. */
#include "space/source.h"
#include "api/api.h"

EXPORT ssize_t proc_addr2source(struct proc_handle *handle, struct proc_addr addr,
				struct proc_source *chain, size_t max)
{
	if (handle == NULL || (chain == NULL && max > 0))
		return api_result(fail_null());

	SCOPED_VIEW(view, handle->space);
	struct module *module;
	uint64_t instruction = addr.addr - addr.is_return;
	int error = view_module_at(&view, instruction, &module);
	if (error < 0)
		return error == -ENOENT ? 0 : api_result(error);

	ssize_t count = space_source_chain(handle->space, module, instruction, chain, max);
	if (count > 0)
		module_lend(module);
	return api_count(count);
}
