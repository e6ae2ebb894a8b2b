/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The prmap_t records of a handle. Clients keep their pointers for the handle's life, and each is
 * over 4 KiB, so one is made only when asked for, and equal ones are made once. Records are only
 * ever added, each by one atomic store, so there is no lock.
 */
#ifndef API_PRMAPS_H
#define API_PRMAPS_H

#include "space/layout.h"

/* All zeroes is empty. */
struct prmaps {
	_Atomic(struct prmap_node *) root;
};

void prmaps_deinit(struct prmaps *prmaps);

/* Gives the lasting record equal to `wanted`. */
int prmaps_intern(struct prmaps *prmaps, const prmap_t *wanted, prmap_t **kept);

/* Describes a mapping of a layout. */
void prmap_describe(const struct layout *layout, const struct mapping *mapping, prmap_t *map);

/* Describes a mapping as a part of `module`, which may be NULL. */
void prmap_describe_in(const struct module *module, const struct mapping *mapping, prmap_t *map);

#endif
