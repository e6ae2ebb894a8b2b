/* SPDX-License-Identifier: BSD-2-Clause */
/* Ranges that may nest, each with a number: add them, seal, then search. All zeroes is empty. */
#ifndef BASE_SPANS_H
#define BASE_SPANS_H

#include <stdint.h>

#include "base/vector.h"

struct span {
	uint64_t start;
	uint64_t end;
	uint32_t value;
	uint32_t outer; /* the nearest earlier span that reaches further */
};

struct spans {
	VECTOR(struct span) all;
};

/* An empty range is left out. */
int spans_add(struct spans *spans, uint64_t start, uint64_t end, uint32_t value);

/* Before the seal: takes the spans as if they had been added in the opposite order. */
void spans_reverse(struct spans *spans);
void spans_seal(struct spans *spans);
void spans_deinit(struct spans *spans);

/* Of the spans that hold `point`, returns the last to start, then the last added; or NULL. */
const struct span *spans_find(const struct spans *spans, uint64_t point);

static inline size_t spans_memory(const struct spans *spans)
{
	return spans->all.capacity * sizeof(struct span);
}

#endif
