/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Scanning a target's mappings for loaded files, which gives a layout. The objects are those that
 * the kernel and the loader vouch for, in their order, and then any other file that is mapped just
 * as a loader would map it. So a process without a usable link map loses its order, and none of its
 * names.
 */
#ifndef SPACE_MAPS_SCAN_H
#define SPACE_MAPS_SCAN_H

#include "space/module_match.h"
#include "target/target.h"

/*
 * `known` has the modules of earlier scans, which are used again where they still hold; new ones
 * are added to it. `previous` may be NULL.
 */
int maps_scan_run(struct target *target, const struct settings *settings, module_vector *known,
		  const struct layout *previous, struct layout **layout);

#endif
