/* SPDX-License-Identifier: BSD-2-Clause */
/* The reader's side of a BPF ring buffer. */
#ifndef TRACE_KERNEL_RING_H
#define TRACE_KERNEL_RING_H

#include <stdint.h>

#include "control/raw_record.h"

/* Positions count all the bytes that have ever been written. */
struct kernel_ring {
	int fd;
	size_t size;
	size_t page_size;
	uint64_t *consumer; /* a page, which starts with the position that the kernel is told */
	void *producer;	    /* the same for the writers, and then the data, mapped twice */
	uint64_t consumed;
	uint64_t produced; /* as last seen */
};

/* A zeroed ring may be given to kernel_ring_deinit(). `size` is a power of two. */
int kernel_ring_init(struct kernel_ring *ring, size_t size);
void kernel_ring_deinit(struct kernel_ring *ring);

const struct raw_record *kernel_ring_peek(struct kernel_ring *ring);
void kernel_ring_consume(struct kernel_ring *ring);

#endif
