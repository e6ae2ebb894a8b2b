/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Layouts of files that are not run. Every bias is 0, so the objects' addresses overlap, and only
 * the first file owns any: libraries are modules that can be found by name, but not by address.
 * The result is for space_create_fixed(). Each call takes its own hold on the object.
 */
#ifndef SPACE_OFFLINE_H
#define SPACE_OFFLINE_H

#include "space/layout.h"

/* Adds the file whose link-time addresses the layout has. It comes first, and only once. */
int offline_add_file(struct layout *layout, struct object_file *object, const char *path);

/* `loaded_as` is the path that the loader would have opened, often a link to `path`. */
int offline_add_library(struct layout *layout, struct object_file *object, const char *path,
			const char *loaded_as);

/* Adds a library that could not be found under `name`. */
int offline_add_missing(struct layout *layout, const char *name, const char *problem);

#endif
