/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A set of address ranges, or spans, that may nest or overlap, each with a value. Add them all,
 * call spans_seal() to sort them, and then search. A zeroed set is empty.
 */
#ifndef BASE_SPANS_H
#define BASE_SPANS_H

#include <stdint.h>

#include "base/vector.h"

struct span {
	uint64_t start;
	uint64_t end;
	uint32_t value;
	uint32_t outer; /* index of the nearest earlier span that ends after this one */
};

struct spans {
	VECTOR(struct span) all;
};

/* An empty range is left out. */
int spans_add(struct spans *spans, uint64_t start, uint64_t end, uint32_t value);

/* Call before spans_seal(), to break ties as if the spans had been added in reverse order. */
void spans_reverse(struct spans *spans);
void spans_seal(struct spans *spans);
void spans_deinit(struct spans *spans);

/*
 * Returns the innermost span that holds `point`, or NULL. That is the one that starts last, and
 * among those the one that was added last.
 */
const struct span *spans_find(const struct spans *spans, uint64_t point);

static inline size_t spans_memory(const struct spans *spans)
{
	return spans->all.capacity * sizeof(struct span);
}

#endif
