/* SPDX-License-Identifier: BSD-2-Clause */
/* Finds the object with a build ID: in the target if it is there, or else among the debug files. */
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

/* Looks for each ID once, and complains then if there is no such object. */
const struct build *builds_find(struct builds *builds, const char *id);

void builds_deinit(struct builds *builds);

#endif
