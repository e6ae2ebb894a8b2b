/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The load bias of a file is its run-time less its link-time addresses. These find or check it by
 * comparing the file's program headers with a layout's mappings. They keep no state.
 */
#ifndef SPACE_LOAD_BIAS_H
#define SPACE_LOAD_BIAS_H

#include "space/layout.h"

/* Checks a bias that the kernel or the loader gave: no mapping of the file may contradict it. */
bool load_bias_allows(const struct layout *layout, const struct mapping *mapping,
		      const struct image *image, uint64_t bias);

/* Finds the bias from one executable mapping. Every segment must be mapped as a loader maps it. */
bool load_bias_find(const struct layout *layout, const struct mapping *mapping,
		    const struct image *image, uint64_t *bias);

/* Finds the bias of a mapping that lies wholly within the pages of one executable segment. */
bool load_bias_of_code(const struct layout *layout, const struct mapping *mapping,
		       const struct image *image, uint64_t *bias);

/*
 * Finds the bias from a mapping that starts within an executable segment's pages, with no other to
 * check it by. The image may be a debug file alone.
 */
bool load_bias_of_offset(const struct layout *layout, const struct mapping *mapping,
			 const struct image *image, uint64_t *bias, bool *starts_segment);

/* Returns the pages from the lowest segment to the end of the highest. */
struct addr_range load_bias_extent(const struct layout *layout, const struct image *image,
				   uint64_t bias);

/* For a file that cannot be read: returns the range of its adjacent mappings around `mapping`. */
struct addr_range load_bias_run(const struct layout *layout, const struct mapping *mapping);

#endif
