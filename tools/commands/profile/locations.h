/* SPDX-License-Identifier: BSD-2-Clause */
/* Turns the addresses of a sample into a profile's locations, with all that those refer to. */
#ifndef TOOLS_PROFILE_LOCATIONS_H
#define TOOLS_PROFILE_LOCATIONS_H

#include "commands/profile/profile.h"

#define RECENT_ADDR_BITS 15
#define RECENT_ADDRS	 (1 << RECENT_ADDR_BITS)

/* Lasts for one stack, as a handle's pointers may mean other objects later. */
struct locator {
	struct profile *profile;
	struct proc_handle *handle;
	bool is_kernel;
	uint64_t generation; /* the handle's, or 0 until it is needed */

	/* The last frame's object, which the next one is likely to share */
	const struct proc_object *borrowed;
	uint32_t object;
};

uint32_t location_of_code(struct locator *locator, struct proc_addr addr);

/* A location without an address, such as "[unknown]". */
uint32_t location_of_label(struct profile *profile, const char *label, enum code_kind kind);

uint32_t function_of_label(struct profile *profile, const char *label, enum code_kind kind);

#endif
