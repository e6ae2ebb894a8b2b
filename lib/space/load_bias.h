/* SPDX-License-Identifier: BSD-2-Clause */
/* Whether, and with what bias, the mappings of a file are a loaded copy of it. */
#ifndef SPACE_LOAD_BIAS_H
#define SPACE_LOAD_BIAS_H

#include "space/layout.h"

/* Checks a bias that the kernel or the loader gave: no mapping of the file may contradict it. */
bool load_bias_allows(const struct layout *layout, const struct mapping *mapping,
		      const struct image *image, uint64_t bias);

/*
 * Finds the bias from an executable mapping alone: every segment must be there, as a loader puts
 * it.
 */
bool load_bias_find(const struct layout *layout, const struct mapping *mapping,
		    const struct image *image, uint64_t *bias);

/* Finds the bias of a mapping that lies wholly within the pages of one executable segment. */
bool load_bias_of_code(const struct mapping *mapping, const struct image *image, uint64_t *bias);

/* Returns the pages from the lowest segment to the end of the highest. */
struct addr_range load_bias_extent(const struct image *image, uint64_t bias);

/* For a file without an image: returns the run of its mappings around `mapping`. */
struct addr_range load_bias_run(const struct layout *layout, const struct mapping *mapping);

#endif
