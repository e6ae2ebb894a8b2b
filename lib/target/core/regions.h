/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The mappings of the dead process. A core tells of them twice, and neither list is whole: its
 * segments have permissions but no files, and NT_FILE has files but no permissions. gcore writes no
 * segment at all for a mapping that it does not dump. The target owns these.
 */
#ifndef TARGET_CORE_REGIONS_H
#define TARGET_CORE_REGIONS_H

#include "target/core/core_file.h"

struct region {
	struct mapping mapping; /* its `inode` is 1 + the index of its core_object, or 0 */
	bool has_flags;	   /* a segment of the core, or of its file, has given the permissions */
	bool is_unchanged; /* it has its file's bytes, since the process could not write to it */
};

/* In address order, and none overlaps another. Their paths are borrowed. */
typedef VECTOR(struct region) region_vector;

/* Fills the empty `regions`. Those of files get their `inode` later, from core_objects_find(). */
int regions_merge(region_vector *regions, const struct core_file *core,
		  const struct mappings *files);

/* Returns NULL if nothing is mapped at `addr`. */
struct region *regions_at(const region_vector *regions, uint64_t addr);

/* Returns the bias of an ELF file whose first byte is loaded at `addr`. */
uint64_t regions_bias_of(const struct image *image, uint64_t addr);

/* Whether the region at `addr` shows the byte at `file_offset` of the file `path`. */
bool regions_show(const region_vector *regions, uint64_t addr, const char *path,
		  uint64_t file_offset);

/* Whether the file that starts at `header` is mapped there as a loader maps it, and not as data. */
bool regions_have_loaded(const region_vector *regions, const struct region *header,
			 const struct image *image);

/* Adds anonymous regions, each as far as nothing is mapped there. It moves the others. */
int regions_add_missing(region_vector *regions, region_vector *missing);

#endif
