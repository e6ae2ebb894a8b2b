/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Copying a name that is not in the cache. The C library's routines branch on its alignment, and
 * each wrong guess keeps the processor from starting on the next lookup while this one waits.
 */
#ifndef ARCH_COPY_H
#define ARCH_COPY_H

#include <emmintrin.h>

#include "base/text.h"

#define COPY_BLOCK ((size_t)16)
#define COPY_LIMIT (8 * COPY_BLOCK) /* longer names and shorter buffers go the usual way */

/* Returns a bit for each zero byte. */
static inline unsigned copy_find_ends(__m128i block)
{
	return (unsigned)_mm_movemask_epi8(_mm_cmpeq_epi8(block, _mm_setzero_si128()));
}

/* text_copy() of a string that may be read in whole blocks. It writes nothing past the end. */
static inline void copy_by_blocks(char *to, size_t size, const char *from)
{
	if (size < COPY_LIMIT) {
		text_copy(to, size, from);
		return;
	}
#pragma GCC unroll 8
	for (size_t done = 0; done < COPY_LIMIT; done += COPY_BLOCK) {
		__m128i block = _mm_loadu_si128((const void *)(from + done));
		unsigned ends = copy_find_ends(block);
		if (ends != 0) {
			size_t total = done + (unsigned)__builtin_ctz(ends) + 1;
			size_t last = done > 0 ? COPY_BLOCK : total;
			memcpy(to + total - last, from + total - last, last);
			return;
		}
		_mm_storeu_si128((void *)(to + done), block);
	}
	text_copy(to, size, from);
}

#endif
