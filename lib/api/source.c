/* SPDX-License-Identifier: BSD-2-Clause */
/* Addresses to source positions. */
#include "api/api.h"
#include "space/source_lines.h"

/* The first release's struct proc_source ends here. */
#define SMALLEST_SOURCE (offsetof(struct proc_source, column) + sizeof(unsigned))

static ssize_t find_generated(struct view *view, uint64_t addr, struct proc_source *chain,
			      size_t max)
{
	struct jit_symbol symbol;
	struct proc_source source;
	int error = view_generated_at(view, addr, &symbol);
	if (error == 0)
		error = jit_source_at(space_jit(view->space), addr, view->layout->word_size,
				      &source);
	if (error != 0)
		return error == -ENOENT ? 0 : error;
	if (max > 0)
		chain[0] = source;
	return 1;
}

static ssize_t find_chain(struct proc_handle *handle, struct proc_addr addr,
			  struct proc_source *chain, size_t max)
{
	SCOPED_VIEW(view, handle->space);
	struct module *module;
	uint64_t instruction = addr.addr - addr.is_return;
	int error = view_module_at(&view, instruction, &module);
	if (error < 0)
		return error == -ENOENT ? find_generated(&view, instruction, chain, max) : error;

	ssize_t count = space_source_chain(handle->space, module, instruction, chain, max);
	if (count > 0)
		module_to_proc_object(module);
	return count;
}

EXPORT ssize_t proc_addr2source(struct proc_handle *handle, struct proc_addr addr,
				struct proc_source *chain, size_t max, size_t source_size)
{
	if (handle == NULL || (chain == NULL && max > 0))
		return api_result(fail_null());
	if (source_size < SMALLEST_SOURCE)
		return api_result(fail(EINVAL, "source_size is %zu, not sizeof(struct proc_source)",
				       source_size));
	if (source_size == sizeof(*chain) || max == 0)
		return api_count(find_chain(handle, addr, chain, max));

	AUTO_FREE struct proc_source *ours = calloc(max, sizeof(*ours));
	ssize_t count = ours != NULL ? find_chain(handle, addr, ours, max) : fail_memory();
	if (count > 0)
		api_copy_results(chain, source_size, ours, sizeof(*ours), MIN((size_t)count, max));
	return api_count(count);
}
