/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The files behind a core's regions. A core has only their paths, so this decides which regions are
 * of one file, has each loaded ELF file found, and then completes the regions from its program
 * headers. The target owns the objects.
 */
#ifndef TARGET_CORE_OBJECTS_H
#define TARGET_CORE_OBJECTS_H

#include "target/core/finder.h"

struct core_objects {
	VECTOR(struct core_object) all; /* see `inode` in struct region */
	struct arena paths;
};

/* Fills the empty `objects`. A file that is not found is no failure. */
int core_objects_find(struct core_objects *objects, struct finder *finder, struct core_file *core,
		      const struct auxv *auxv, region_vector *regions, uint64_t page_size);
void core_objects_deinit(struct core_objects *objects);

/* `mapping` is that of a file's region. */
static inline const struct core_object *core_objects_of(const struct core_objects *objects,
							const struct mapping *mapping)
{
	return &objects->all.items[mapping->inode - 1];
}

#endif
