/* SPDX-License-Identifier: BSD-2-Clause */
#include "dwarf/unit_code.h"

#include <inttypes.h>

#include "base/error.h"
#include "base/log.h"
#include "dwarf/libdw_guard.h"

struct body_walk {
	struct units *units;
	const struct unit *unit;
	struct debug_data split;
	Dwarf_Die root;
	struct range_reader reader;
	struct die_stack stack;
	size_t bodies;
	body_visitor *visit;
	void *arg;
};

static int find_split_root(void *arg)
{
	struct body_walk *walk = arg;
	Dwarf_CU *unit = NULL;
	uint8_t type;
	while (dwarf_get_units(walk->split.dwarf, unit, &unit, NULL, &type, &walk->root, NULL) ==
	       0) {
		uint64_t id;
		if (type == DW_UT_split_compile &&
		    dwarf_cu_info(unit, NULL, NULL, NULL, NULL, &id, NULL, NULL) == 0 &&
		    id == walk->unit->skeleton.id)
			return 0;
	}
	return -ENOENT;
}

static int consider_split(void *arg, struct image *image)
{
	struct body_walk *walk = arg;
	int error = debug_data_init(&walk->split, image, DEBUG_SPLIT);
	if (error == 0)
		error = debug_data_begin(&walk->split);
	if (error == 0)
		error = libdw_guarded(find_split_root, walk);
	if (error == 0)
		return 0;

	debug_data_deinit(&walk->split);
	if (error_is_shortage(error))
		return error;
	return fail(ENOENT, "it does not have the unit %016" PRIx64, walk->unit->skeleton.id);
}

static int find_split(struct body_walk *walk, const struct dwarf_finder *finder)
{
	const struct wanted_file wanted = { .name = walk->unit->skeleton.file,
					    .folder = walk->unit->folder,
					    .consider = consider_split,
					    .arg = walk };
	int error = finder->find(finder, &wanted);
	if (error == 0)
		walk->reader.split = &walk->split;
	return error;
}

/* `*caller` is the body that the DIE lies in. It becomes the one that its children lie in. */
static int visit_die(void *arg, Dwarf_Die *die, int tag, size_t *caller)
{
	struct body_walk *walk = arg;
	if (tag == DW_TAG_subprogram)
		*caller = NO_CALLER;
	else if (tag != DW_TAG_inlined_subroutine || *caller == NO_CALLER)
		return 0; /* also skips calls inlined in discarded code, which look real */

	struct body body = { .die = die,
			     .caller = *caller,
			     .reader = &walk->reader,
			     .transient = walk->reader.split != NULL };
	int error = die_read_ranges(&walk->reader, die);
	if (error < 0 || !die_entry(&walk->reader, die, &body.entry_vaddr) ||
	    !image_has_code_at(walk->units->image, body.entry_vaddr))
		return error;

	body.ranges = walk->reader.ranges.items;
	body.range_count = walk->reader.ranges.count;
	*caller = walk->bodies++;
	return walk->visit(walk->arg, &body);
}

static int walk_dies(void *arg)
{
	struct body_walk *walk = arg;
	if (walk->reader.split == NULL &&
	    dwarf_offdie(walk->units->main.dwarf, walk->unit->die_offset, &walk->root) == NULL)
		return fail(ENOEXEC, "libdw says: %s", dwarf_errmsg(-1));
	return die_walk(&walk->stack, &walk->root, NO_CALLER, visit_die, walk);
}

static void walk_deinit(struct body_walk *walk)
{
	debug_data_deinit(&walk->split);
	free(walk->reader.ranges.items);
	free(walk->stack.levels.items);
}

int unit_each_body(struct units *units, const struct unit *unit, const struct dwarf_finder *finder,
		   body_visitor *visit, void *arg, bool *complete)
{
	CLEANUP(walk_deinit)
	struct body_walk walk = { .units = units,
				  .unit = unit,
				  .reader = { .main = &units->main, .skeleton = &unit->skeleton },
				  .visit = visit,
				  .arg = arg };
	int error = unit->skeleton.file != NULL ? find_split(&walk, finder) : 0;
	if (error_is_shortage(error))
		return error;
	*complete = error == 0;

	/* Without its .dwo file, a skeleton may still describe what was inlined. */
	error = units_guarded(units, walk_dies, &walk);
	if (error == 0 || error_is_shortage(error))
		return error;
	log_line("the unit at %#" PRIx64 " is cut short: %s", unit->die_offset, error_message());
	return 0;
}
