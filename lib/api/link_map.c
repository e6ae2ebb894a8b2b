/* SPDX-License-Identifier: BSD-2-Clause */
/* The call of libproc/link_map.h. */
#include "target/link_map.h"

#include "api/api.h"
#include "space/r_debug.h"

static int read_links(struct proc_handle *handle, link_vector *links)
{
	SCOPED_VIEW(view, handle->space);
	struct memory memory = target_memory(handle->target, view.layout->word_size);
	int error = link_map_read_as_is(&memory, r_debug_of_layout(view.layout, &memory), links);
	if (error == -ENOENT || (error == 0 && links->count == 0))
		return fail(ENOENT, "the loader has not made a list of objects");
	return error;
}

EXPORT int proc_visit_link_map(struct proc_handle *handle, proc_link_f *visit, void *arg)
{
	link_vector links = { 0 };
	int error = visit != NULL ? need_memory(handle) : fail_null();
	if (error == 0)
		error = read_links(handle, &links);

	int result = 0;
	for (size_t i = 0; i < links.count && error == 0 && result == 0; i++) {
		const struct link *link = &links.items[i];
		result = visit(arg, &(struct proc_link){ link->addr, link->bias, link->name_addr,
							 link->dynamic_addr, link->r_debug_addr });
	}
	free(links.items);
	return error != 0 ? api_result(error) : result;
}
