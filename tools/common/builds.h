/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Finds the object that has a build ID: in the target if it is there, or else among the debug
 * files. A `struct builds` caches the answers, and owns the handles that it opens for them.
 */
#ifndef TOOLS_COMMON_BUILDS_H
#define TOOLS_COMMON_BUILDS_H

#include "common/target.h"

struct build {
	char *id;
	struct proc_handle *handle;
	const struct proc_object *object; /* NULL if it was not found */
	bool owns_handle;
};

struct builds {
	struct target *target;
	void *tree; /* of struct build, for tsearch() */
};

/* Searches for each ID only once. If no object has it, that first call prints an error. */
const struct build *builds_find(struct builds *builds, const char *id);

void builds_deinit(struct builds *builds);

#endif
