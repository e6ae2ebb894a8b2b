/* SPDX-License-Identifier: BSD-2-Clause */
/* The state of a core target, which core.c fills and snapshot.c presents to a space. */
#ifndef TARGET_CORE_CORE_PRIVATE_H
#define TARGET_CORE_CORE_PRIVATE_H

#include "files/sysroot.h"
#include "target/core/objects.h"
#include "target/target.h"

struct core_target {
	struct target target;
	struct final_state final_state;
	struct core_file file;
	const struct arch *arch; /* or NULL */
	struct core_notes notes;
	region_vector regions;
	struct core_objects objects;
	struct sysroot sysroot;
	uint64_t download_deadline;
};

static inline struct core_target *core_of(struct target *target)
{
	return (struct core_target *)target;
}

/* See target_open_snapshot(). */
int core_open_snapshot(struct target *target, struct mappings *mappings,
		       struct snapshot **snapshot);

#endif
