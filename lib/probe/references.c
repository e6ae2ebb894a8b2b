/* SPDX-License-Identifier: BSD-2-Clause */
#include "probe/references.h"

#include "base/error.h"
#include "probe/binding.h"
#include "probe/find.h"
#include "probe/names.h"

struct walk {
	struct hits *hits;
	const struct probe *probe;
	struct binder binder;
	bool referred;
};

static int follow(void *arg, const struct relocation *relocation)
{
	struct walk *walk = arg;
	if (relocation->row == 0)
		return 0;
	const char *name;
	int result = object_dynamic_name(walk->binder.from->object, relocation->row, &name);
	if (result == 0)
		result = name_match(&walk->probe->name, name);
	if (result <= MATCH_NONE)
		return error_is_shortage(result) ? result : 0;

	walk->referred = true;
	struct definition definition;
	result = binder_follow(&walk->binder, relocation, name, &definition);
	if (result < 0)
		return result == -ENOENT ? 0 : result;
	return find_definition(walk->hits, walk->probe, definition.module, &definition.symbol);
}

int find_references(struct hits *hits, const struct probe *probe, struct module *from)
{
	struct walk walk = { .hits = hits,
			     .probe = probe,
			     .binder = { .view = hits->view, .from = from } };
	int error = relocations_each(object_image(from->object), follow, &walk);
	binder_deinit(&walk.binder);
	if (error < 0 || walk.referred)
		return error < 0 ? error : true;

	/* With nothing left for the loader to do, the linker has bound it to the module's own. */
	error = find_functions(hits, probe, from);
	return error < 0 ? error : hits->all.count > 0;
}
