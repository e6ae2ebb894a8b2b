/* SPDX-License-Identifier: BSD-2-Clause */
/* An object's members, for the files that implement object.h. */
#ifndef OBJECT_INTERNAL_H
#define OBJECT_INTERNAL_H

#include "base/arena.h"
#include "base/lock.h"
#include "object/object.h"
#include "symbols/addr_index.h"
#include "symbols/coarse_index.h"
#include "symbols/name_index.h"
#include "symbols/providers/provider.h"

struct object_file {
	struct registered link; /* in the cache, keyed by `image` and `debug` */
	struct image *image;
	struct image *debug;
	struct image *types; /* whichever of the two has CTF data, or NULL */

	/* Published under `lock`. `by_addr` may be replaced, but only before `by_name` is made. */
	_Atomic(struct addr_index *) by_addr;
	_Atomic(struct name_index *) by_name;

	struct table *tables; /* .dynsym first */
	size_t table_count;
	const char *providers;
	const char *problem;

	struct lock lock;
	atomic_uint scans;	     /* lookups that went without an index */
	atomic_uint code_reads;	     /* that went without code_cache.c's copy */
	struct coarse_index *coarse; /* only while there is no `by_addr` */
	size_t coarse_lookups;
	struct arena strings;

	struct lock lazy_parts_lock;
	_Atomic(struct built_part *) lazy_parts;

	/* Used by cache.c, under the global lock */
	unsigned refs;
	bool is_cached; /* if not, it goes with its last reference */
	size_t idle_memory;
	struct object_file *newer;
	struct object_file *older;
};

/* Returns the demangled name that object_demangle() has cached for a slot, or NULL. */
static inline const char *object_cached_name(const struct addr_index *index, uint32_t slot)
{
	_Atomic(const char *) *slots =
		atomic_load_explicit(&index->demangled, memory_order_acquire);
	return slots != NULL ? atomic_load_explicit(&slots[slot], memory_order_acquire) : NULL;
}

int object_create(const struct provider_input *input, struct object_file **object);
void object_destroy(struct object_file *object);

/* Returns the object's size in memory. No other thread may be using the object. */
size_t object_memory(const struct object_file *object);

#endif
