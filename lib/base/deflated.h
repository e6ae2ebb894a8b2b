/* SPDX-License-Identifier: BSD-2-Clause */
/* Decompressing a zlib stream from a file, which states the uncompressed size and may lie. */
#ifndef BASE_DEFLATED_H
#define BASE_DEFLATED_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The highest compression ratio that deflate can reach. Real data stays far below it. */
#define MAX_PACKING_RATIO 1032

/* Whether `stored_size` bytes can decompress to `size`. Check before allocating that much. */
static inline bool deflated_can_hold(uint64_t stored_size, uint64_t size)
{
	return size / MAX_PACKING_RATIO <= stored_size;
}

/* Decompresses into `buffer`. Fails with -ENOEXEC unless the result is exactly `size` bytes. */
int deflated_unpack(const void *stored, size_t stored_size, void *buffer, size_t size);

#endif
