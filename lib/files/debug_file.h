/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Finding separate debug files. The order is: by build ID, then by debug link, each in the target's
 * root and then on the host; lastly debuginfod, if it is on. A mismatch is logged and passed over.
 */
#ifndef FILES_DEBUG_FILE_H
#define FILES_DEBUG_FILE_H

#include "files/root.h"
#include "files/settings.h"
#include "object/object.h"

/* One round of searches, such as an attach. All its downloads share one time limit. */
struct debug_search {
	const struct settings *settings;
	const struct root *root;
	uint64_t deadline; /* on clock_now()'s clock; 0 until the first download */
};

enum build_part {
	BUILD_DEBUG_FILE,
	BUILD_EXECUTABLE
};

/* Finds one file of a build, by build ID alone. `pin.path` says where. -ENOENT if there is none. */
int debug_search_build_id(struct debug_search *search, const char *build_id, enum build_part part,
			  struct image **found);

/*
 * Gives the object of an image that lies at `path` in the root, with its debug file if one can be
 * found, and indexed unless the settings are lazy.
 */
int debug_search_object(struct debug_search *search, struct image *image, const char *path,
			struct object_file **object);

#endif
