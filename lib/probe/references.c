/* SPDX-License-Identifier: BSD-2-Clause */
#include "probe/references.h"

#include "base/error.h"
#include "probe/binding.h"
#include "probe/find.h"
#include "probe/names.h"

struct reference_scan {
	struct hits *hits;
	const struct probe *probe;
	struct binder binder;
	bool referred;
};

static int follow(void *arg, const struct relocation *relocation)
{
	struct reference_scan *scan = arg;
	if (relocation->row == 0)
		return 0;
	const char *name;
	int result = object_dynamic_name(scan->binder.from->object, relocation->row, &name);
	if (result == 0)
		result = name_match(&scan->probe->name, name);
	if (result <= MATCH_NONE)
		return error_is_shortage(result) ? result : 0;

	scan->referred = true;
	struct definition definition;
	result = binder_follow(&scan->binder, relocation, name, &definition);
	if (result < 0)
		return result == -ENOENT ? 0 : result;
	return find_definition(scan->hits, scan->probe, definition.module, &definition.symbol);
}

int find_references(struct hits *hits, const struct probe *probe, struct module *from)
{
	struct reference_scan scan = { .hits = hits,
				       .probe = probe,
				       .binder = { .view = hits->view, .from = from } };
	int error = relocations_each(object_image(from->object), follow, &scan);
	binder_deinit(&scan.binder);
	if (error < 0 || scan.referred)
		return error < 0 ? error : true;

	/* With nothing left for the loader to do, the linker has bound it to the module's own. */
	error = find_functions(hits, probe, from);
	return error < 0 ? error : hits->all.count > 0;
}
