/* SPDX-License-Identifier: BSD-2-Clause */
#include "probe/references.h"

#include "base/error.h"
#include "probe/binding.h"
#include "probe/find.h"
#include "probe/names.h"

struct reference_scan {
	struct candidates *candidates;
	const struct probe *probe;
	struct binding binding;
	bool referred;
};

static int follow(void *arg, const struct relocation *relocation)
{
	struct reference_scan *scan = arg;
	if (relocation->row == 0)
		return 0;
	const char *name;
	int result = object_dynamic_name(scan->binding.from->object, relocation->row, &name);
	if (result == 0)
		result = name_match(&scan->probe->name, name);
	if (result <= MATCH_NONE)
		return error_ends_search(result) ? result : 0;

	scan->referred = true;
	struct definition definition;
	result = binding_find_definition(&scan->binding, relocation, name, &definition);
	if (result < 0)
		return result == -ENOENT ? 0 : result;
	return find_definition(scan->candidates, scan->probe, definition.module,
			       &definition.symbol);
}

int find_references(struct candidates *candidates, const struct probe *probe, struct module *from)
{
	struct reference_scan scan = { .candidates = candidates,
				       .probe = probe,
				       .binding = { .view = candidates->view, .from = from } };
	int error = relocations_each(object_image(from->object), follow, &scan);
	binding_deinit(&scan.binding);
	if (error < 0 || scan.referred)
		return error < 0 ? error : true;

	/* No relocation names it, so the linker bound any calls to the module's own definition. */
	error = find_functions(candidates, probe, from);
	return error < 0 ? error : candidates->all.count > 0;
}
