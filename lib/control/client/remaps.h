/* SPDX-License-Identifier: BSD-2-Clause */
/* What the controller must know to follow code that a program maps a second time by itself. */
#ifndef CONTROL_CLIENT_REMAPS_H
#define CONTROL_CLIENT_REMAPS_H

#include "control/protocol.h"
#include "space/layout.h"

/* Lists the second mappings of code. An object that the loader has loaded twice is not one. */
void remaps_find(const struct layout *layout, struct remaps *remaps);

/* Gives the addresses of the C library's functions that map code, and zeroes after them. */
void remaps_find_mappers(const struct layout *layout, uint64_t mappers[MAX_MAPPERS]);

/* Whether the system call of a NOTICE_MAPPED can have made a second mapping. */
bool remaps_may_follow(const struct layout *layout, const struct notice *notice);

#endif
