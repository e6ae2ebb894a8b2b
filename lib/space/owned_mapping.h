/* SPDX-License-Identifier: BSD-2-Clause */
/* Mappings as clients see them: cut where an object ends, and with the object that owns them. */
#ifndef SPACE_OWNED_MAPPING_H
#define SPACE_OWNED_MAPPING_H

#include "space/space.h"

/* It is valid for as long as the view that gave it. */
struct owned_mapping {
	struct mapping mapping;
	struct module *owner; /* or NULL */
};

/* Fails with -ENOENT if nothing is mapped at `addr`, even after a refresh. */
int mapping_find(struct view *view, uint64_t addr, struct owned_mapping *found);

/* For a walk: `addr` is the start of one of the layout's mappings, or the end of its last part. */
struct owned_mapping mapping_part_from(const struct layout *layout, const struct mapping *mapping,
				       uint64_t addr);

#endif
