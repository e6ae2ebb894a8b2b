/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Zeroed blocks of memory. Large ones are mapped directly, so that freeing them returns the memory
 * to the kernel. Small ones come from the heap.
 */
#ifndef BASE_PAGES_H
#define BASE_PAGES_H

#include <stddef.h>

struct pages {
	void *bytes;
	size_t size;
};

enum pages_use {
	PAGES_SPARSE, /* only the parts that are touched cost memory */
	PAGES_DENSE,  /* all will be touched: huge pages save faults now and TLB misses later */
	PAGES_BRIEF   /* dense, and soon freed, so it may be rounded up to whole huge pages */
};

int pages_init(struct pages *pages, size_t size, enum pages_use use);

/* Makes a block whose first `dense_size` bytes are PAGES_DENSE, and the rest PAGES_SPARSE. */
int pages_init_partly_dense(struct pages *pages, size_t size, size_t dense_size);
void pages_deinit(struct pages *pages);

/* Frees what lies beyond the first `size` bytes. The block does not move. */
void pages_shrink(struct pages *pages, size_t size);

#endif
