/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Scanning a target's mappings for loaded files, which gives a layout. First come the objects that
 * the auxiliary vector and the loader's link map name, in their order. Then comes any other file
 * that is mapped as a loader would map it. So a process with a damaged link map loses only the
 * order of its objects. The caller holds the space's lock.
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
