/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Deciding whether a file is the one that the dead process had loaded. A build ID in the core
 * settles it. Without one, the file is compared with all else that the core has of it, which can
 * prove a file wrong but never right. These calls keep no state.
 */
#ifndef TARGET_CORE_VERIFY_H
#define TARGET_CORE_VERIFY_H

#include "target/core/notes.h"
#include "target/core/regions.h"

/* One loaded copy of a file, as the core shows it. */
struct loaded_copy {
	struct core_file *core;
	const struct auxv *auxv;
	const region_vector *regions;
	const struct region *header; /* the region with the file's first byte */
	const struct image *headers; /* from the core's memory, or NULL if it lacks them */
};

/* Returns its build ID in hexadecimal, or "" if the core has none. */
static inline const char *loaded_copy_build_id(const struct loaded_copy *copy)
{
	return copy->headers != NULL ? copy->headers->build_id : "";
}

/* Fails with -ESTALE if `file` is not the copy's. `*is_proved` is whether a build ID matched. */
int verify_file(const struct loaded_copy *copy, const struct image *file, bool *is_proved);

/* Whether the loader writes to the file's read-only segments. */
bool verify_has_text_relocations(const struct image *file);

#endif
