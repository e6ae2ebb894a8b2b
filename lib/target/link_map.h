/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The link map is the run-time loader's own list of objects. We read it through the public part of
 * `struct r_debug`, which glibc and musl share. The target can overwrite it, and may be changing it
 * as we read. So it only supplies the order and the namespaces, and each entry is checked against
 * the mappings.
 */
#ifndef TARGET_LINK_MAP_H
#define TARGET_LINK_MAP_H

#include <rtld_db.h>

#include "base/vector.h"
#include "target/memory.h"

#define MAX_LINKS 65536

struct link {
	uint64_t bias;
	uint64_t name_addr;
	uint64_t dynamic_addr;
	unsigned lmid;
	uint64_t addr;	       /* of the `struct link_map` itself */
	uint64_t r_debug_addr; /* of its namespace */
};

typedef VECTOR(struct link) link_vector;

/* Returns the state over all namespaces; RD_NOSTATE if there is no `struct r_debug` there yet. */
rd_state_e link_map_state(const struct memory *memory, uint64_t r_debug_addr);

bool link_map_base_is_changing(const struct memory *memory, uint64_t r_debug_addr);

/* Fails with -ENOENT if there is none yet, -EAGAIN while it changes, -ENOEXEC if it is damaged. */
int link_map_read(const struct memory *memory, uint64_t r_debug_addr, link_vector *links);

/*
 * The same without regard to the loader's state, for a stopped target. It may give an object that
 * is half loaded, and what it gave before a failure is sound.
 */
int link_map_read_as_is(const struct memory *memory, uint64_t r_debug_addr, link_vector *links);

#endif
