/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * One look at a live process, which gives a layout. The objects are those that the kernel and the
 * loader vouch for, in their order, and then any other file that is mapped just as a loader would
 * map it. So a process without a usable link map loses its order, and none of its names.
 */
#ifndef SPACE_MAPS_SCAN_H
#define SPACE_MAPS_SCAN_H

#include "space/module_match.h"
#include "target/live/process.h"

/*
 * `known` has the modules of earlier looks, which are used again where they still hold; new ones
 * are added to it. `previous` may be NULL.
 */
int survey_process(const struct process *process, const struct settings *settings,
		   module_vector *known, const struct layout *previous, struct layout **layout);

/* Returns the address of the loader's `struct r_debug`, or 0 if it has not said yet. */
uint64_t survey_r_debug(const struct layout *layout, const struct memory *memory);

#endif
