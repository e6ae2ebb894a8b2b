/* SPDX-License-Identifier: BSD-2-Clause */
#include "trace/places.h"

#include "base/error.h"
#include "space/module.h"
#include "trace/kernel/listed_uprobes.h"
#include "trace/points.h"

struct place {
	struct registered link;
	enum place_use use;
};

static bool free_place(void *place, void *arg)
{
	(void)arg;
	free(place);
	return false;
}

void places_deinit(struct places *places)
{
	registry_sweep(&places->table, free_place, NULL);
}

static struct registry_key key_of(const struct point *point)
{
	const struct mapping *file = &point->owner->module->lowest;
	return (struct registry_key){ { file->device, file->inode, point->file_offset } };
}

enum place_use places_use(struct places *places, const struct point *point)
{
	struct registry_key key = key_of(point);
	const struct place *place = registry_find(&places->table, &key);
	return place != NULL ? place->use : PLACE_UNUSED;
}

int places_set_use(struct places *places, const struct point *point, enum place_use use)
{
	struct registry_key key = key_of(point);
	struct place *place = registry_find(&places->table, &key);
	if (place == NULL) {
		place = malloc(sizeof(*place));
		if (place == NULL)
			return fail_memory();
		place->link.key = key;
		registry_add(&places->table, &place->link);
	}
	place->use = use;
	places->had_breakpoints |= use == PLACE_BREAKPOINTS;
	places->had_uprobes |= use == PLACE_UPROBES;
	return 0;
}

static bool has_breakpoint(void *arg, const struct stat *file, uint64_t file_offset)
{
	struct places *places = arg;
	const struct place *place = registry_find(
		&places->table,
		&(struct registry_key){ { file->st_dev, file->st_ino, file_offset } });
	return place != NULL && place->use == PLACE_BREAKPOINTS;
}

bool places_are_contested(struct places *places)
{
	return places->had_breakpoints && any_listed_uprobe(has_breakpoint, places);
}
