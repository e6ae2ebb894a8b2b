/* SPDX-License-Identifier: BSD-2-Clause */
/* A zlib stream whose unpacked size a file states, and may lie about. */
#ifndef BASE_DEFLATED_H
#define BASE_DEFLATED_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Deflate cannot pack better than this, and real data comes nowhere near it. */
#define MAX_PACKING_RATIO 1032

/* Ask this before you allocate `size` bytes. */
static inline bool deflated_can_hold(uint64_t stored_size, uint64_t size)
{
	return size / MAX_PACKING_RATIO <= stored_size;
}

/* Unpacks exactly `size` bytes. */
int deflated_unpack(const void *stored, size_t stored_size, void *buffer, size_t size);

#endif
