/* SPDX-License-Identifier: BSD-2-Clause */
/* Large zeroed blocks, straight from the kernel, so that freeing one really gives it back. */
#ifndef BASE_PAGES_H
#define BASE_PAGES_H

#include <stddef.h>

struct pages {
	void *bytes;
	size_t size;
};

enum pages_use {
	PAGES_SPARSE, /* only the parts that are touched cost memory */
	PAGES_DENSE   /* all will be touched: huge pages save faults now and TLB misses later */
};

int pages_init(struct pages *pages, size_t size, enum pages_use use);
void pages_deinit(struct pages *pages);

/* Gives back what lies beyond the first `size` bytes, which stay where they are. */
void pages_shrink(struct pages *pages, size_t size);

#endif
