/* SPDX-License-Identifier: BSD-2-Clause */
/* A function's returns and tail calls. */
#include <inttypes.h>

#include "api/api.h"
#include "code/exits.h"
#include "elf/section_data.h"

static int find_exits(struct view *view, struct module *module, uint64_t addr, struct exits *exits)
{
	int error = module == NULL ? view_module_at(view, addr, &module) : 0;
	if (error < 0 && error != -ENOENT)
		return error;
	if (error < 0 || module->object == NULL ||
	    !image_has_code_at(object_image(module->object), addr - module->info.bias))
		return fail(ENOENT, "no code of an object lies at %#" PRIx64, addr);

	error = exits_init(exits, space_target(view->space), module, addr - module->info.bias);
	if (error == 0 || error_is_shortage(error))
		return error;
	return fail(-error, "the exits of the function at %#" PRIx64 " are not known: %s", addr,
		    error_message());
}

EXPORT int proc_visit_exits(struct proc_handle *handle, const struct proc_object *object,
			    uint64_t addr, proc_exit_f *visit, void *arg)
{
	if (handle == NULL || visit == NULL)
		return api_result(fail_null());

	SCOPED_VIEW(view, handle->space);
	CLEANUP(exits_deinit) struct exits exits = { 0 };
	int error = find_exits(&view, module_from_proc_object(object), addr, &exits);
	int verdict = 0;
	for (size_t i = 0; error == 0 && verdict == 0 && i < exits.all.count; i++)
		verdict = visit(arg, &exits.all.items[i]);
	return error < 0 ? api_result(error) : verdict;
}
