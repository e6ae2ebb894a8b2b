/* SPDX-License-Identifier: BSD-2-Clause */
/* Turns the addresses of a sample into a profile's locations, with all that those refer to. */
#ifndef TOOLS_PROFILE_LOCATIONS_H
#define TOOLS_PROFILE_LOCATIONS_H

#include "commands/profile/profile.h"

/* Lasts for one stack, as a handle's pointers may mean other objects later. */
struct locator {
	struct profile *profile;
	struct proc_handle *handle;
	bool is_kernel;

	/* The last frame's object, which the next one is likely to share */
	const struct proc_object *borrowed;
	uint32_t object;
};

/* `where` is proc_symbolize()'s answer for `addr`. */
uint32_t location_of_code(struct locator *locator, struct proc_addr addr,
			  const struct proc_location *where);

/* A location without an address, such as "[unknown]". */
uint32_t location_of_label(struct profile *profile, const char *label, enum code_kind kind);

uint32_t function_of_label(struct profile *profile, const char *label, enum code_kind kind);

#endif
