/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * files/ finds ELF files on disk and verifies them. Start here.
 *
 * This header finds an object's separate debug file. The order is: by build ID, then by debug link,
 * each in the target's root and then on the host; lastly debuginfod, if it is on. A file that does
 * not match is logged and skipped.
 *
 * Beside it, root.h and sysroot.h open paths safely under a container's root or a sysroot,
 * library_path.h finds libraries as the run-time loader would, and debuginfod.h downloads. All
 * state here belongs to the calling thread.
 */
#ifndef FILES_DEBUG_FILE_H
#define FILES_DEBUG_FILE_H

#include "files/root.h"
#include "files/settings.h"
#include "object/object.h"

/* The searches of one operation, such as an attach. All their downloads share one time limit. */
struct debug_search {
	const struct settings *settings;
	const struct root *root;
	uint64_t deadline; /* on clock_now()'s clock; 0 until the first download */
};

enum build_part {
	BUILD_DEBUG_FILE,
	BUILD_EXECUTABLE
};

/* Finds a debug file or an executable by its build ID alone. -ENOENT if there is none. */
int debug_search_build_id(struct debug_search *search, const char *build_id, enum build_part part,
			  struct image **found);

/*
 * Finds the debug file of an image that lies at `path` in the root, if there is one, and gives the
 * object of the two. The object is indexed, unless the client has asked for PATTACH_LAZY.
 */
int debug_search_object(struct debug_search *search, struct image *image, const char *path,
			struct object_file **object);

#endif
