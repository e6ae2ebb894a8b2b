/* SPDX-License-Identifier: BSD-2-Clause */
/* Reading /proc/PID/maps: all of it, or the one mapping at an address. */
#ifndef TARGET_LIVE_MAPS_H
#define TARGET_LIVE_MAPS_H

#include "target/mapping.h"

/* Fills empty `mappings` from a maps file. */
int maps_read(int fd, struct mappings *mappings);

/* Adds the mappings on whole lines of `text`, and gives the number of bytes that those took. */
int maps_parse(const char *text, size_t size, struct mappings *mappings, size_t *used);

/*
 * Asks the kernel for one mapping, without its path: 0, -ENOENT if nothing is mapped there, or
 * another errno if it cannot say, as before Linux 6.11. Leaves no sentence.
 */
int maps_query(int fd, uint64_t addr, struct mapping *mapping);

/* The same for the first mapping that ends above `addr`. */
int maps_query_from(int fd, uint64_t addr, struct mapping *mapping);

#endif
