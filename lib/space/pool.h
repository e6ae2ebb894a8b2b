/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A pool makes the layouts for the thousands of spaces of one recording. Their targets know only
 * some of their mappings, mostly those of code, and have no link map. So a module is found from one
 * mapping of its code, and owns only what is known to be mapped.
 *
 * Objects, modules and recent layouts are shared among all those spaces, so the child of a fork
 * builds nothing. A module stays until pool_sweep(). One thread at a time may use a pool.
 */
#ifndef SPACE_POOL_H
#define SPACE_POOL_H

#include "files/settings.h"
#include "space/layout.h"
#include "target/target.h"

#define RECENT_LAYOUTS 64

/* Set `settings`, and the rest to zero. */
struct pool {
	const struct settings *settings;
	struct registry objects; /* by image */
	struct registry modules;
	uint64_t scan_count;
	struct {
		uint64_t mappings_serial;
		struct layout *layout; /* or NULL */
	} recent[RECENT_LAYOUTS];
};

/* Its spaces must have been destroyed. */
void pool_deinit(struct pool *pool);

/* Gives a reference to the layout of what a target shows now. Fails only for a shortage. */
int pool_layout(struct pool *pool, struct target *target, struct layout **layout);

/* Frees all that no space's layout has. */
void pool_sweep(struct pool *pool);

#endif
