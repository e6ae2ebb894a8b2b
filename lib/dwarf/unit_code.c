/* SPDX-License-Identifier: BSD-2-Clause */
#include "dwarf/unit_code.h"

#include <inttypes.h>

#include "base/error.h"
#include "base/log.h"

struct body_walk {
	struct unit *unit;
	struct dwarf_file split;
	struct die root; /* of the split unit, if that was found */
	struct range_reader reader;
	size_t bodies;
	body_visitor *visit;
	void *arg;
};

static int load_split_unit(struct body_walk *walk)
{
	struct unit *unit;
	for (size_t i = 0; (unit = dwarf_file_unit(&walk->split, i)) != NULL; i++) {
		struct die root;
		if (unit_load_root(unit, &root) == 0 && unit->type == DW_UT_split_compile &&
		    unit->id == walk->unit->id && unit_load(unit, &walk->root) == 0) {
			unit->skeleton = walk->unit;
			return 0;
		}
	}
	return debug_data_check(&walk->split.data, -ENOENT);
}

static int consider_split(void *arg, struct image *image)
{
	struct body_walk *walk = arg;
	int error = dwarf_file_init(&walk->split, image, true, walk->unit->file->data.failure);
	if (error == 0)
		error = load_split_unit(walk);
	if (error == 0)
		return 0;

	dwarf_file_deinit(&walk->split);
	if (error_is_shortage(error))
		return error;
	return fail(ENOENT, "it does not have the unit %016" PRIx64, walk->unit->id);
}

/* Returns 0 for a unit that is not split, and -ENOENT if its file is not found. */
static int find_split(struct body_walk *walk, const struct dwarf_finder *finder)
{
	const char *name = die_string(&walk->root, DW_AT_dwo_name, DW_AT_GNU_dwo_name);
	if (name == NULL)
		return 0;
	const struct wanted_file wanted = { .name = name,
					    .folder = die_string(&walk->root, DW_AT_comp_dir, 0),
					    .consider = consider_split,
					    .arg = walk };
	return finder->find(finder, &wanted);
}

/* `*caller` is the body that the DIE lies in. It becomes the one that its children lie in. */
static int visit_die(void *arg, const struct die *die, size_t *caller)
{
	struct body_walk *walk = arg;
	if (die_tag(die) == DW_TAG_subprogram)
		*caller = NO_CALLER;
	else if (die_tag(die) != DW_TAG_inlined_subroutine || *caller == NO_CALLER)
		return 0; /* also skips calls inlined in discarded code, which look real */

	struct body body = { .die = die, .caller = *caller };
	int error = die_read_ranges(&walk->reader, die);
	if (error < 0 || !die_entry(&walk->reader, die, &body.entry_vaddr) ||
	    !image_has_code_at(walk->unit->file->data.image, body.entry_vaddr))
		return error;

	body.ranges = walk->reader.ranges.items;
	body.range_count = walk->reader.ranges.count;
	*caller = walk->bodies++;
	return walk->visit(walk->arg, &body);
}

static void walk_deinit(struct body_walk *walk)
{
	dwarf_file_deinit(&walk->split);
	unit_unload(walk->unit);
	free(walk->reader.ranges.items);
}

static int walk_unit(struct body_walk *walk, const struct dwarf_finder *finder, bool *complete)
{
	int error = unit_load(walk->unit, &walk->root);
	if (error < 0)
		return error;
	error = find_split(walk, finder);
	if (error_is_shortage(error))
		return error;
	*complete = error == 0;

	/* Without its .dwo file, a skeleton may still describe what was inlined. */
	return die_walk(&walk->root, NO_CALLER, visit_die, walk);
}

int unit_each_body(struct unit *unit, const struct dwarf_finder *finder, body_visitor *visit,
		   void *arg, bool *complete)
{
	CLEANUP(walk_deinit) struct body_walk walk = { .unit = unit, .visit = visit, .arg = arg };
	*complete = true;
	int error = debug_data_check(&unit->file->data, walk_unit(&walk, finder, complete));
	if (error != -ENOEXEC)
		return error;
	log_line("the unit at %#" PRIx64 " is cut short: %s", unit->offset, error_message());
	return 0;
}
