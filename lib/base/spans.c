/* SPDX-License-Identifier: BSD-2-Clause */
#include "base/spans.h"

#include "base/error.h"

#define NO_SPAN UINT32_MAX

/* Counting so many is quicker than a search, whose branches are mispredicted. */
#define FEW_SPANS 8

int spans_add(struct spans *spans, uint64_t start, uint64_t end, uint32_t value)
{
	if (start >= end)
		return 0;
	if (spans->all.count >= NO_SPAN)
		return fail(E2BIG, "there are too many address ranges");

	/* Until spans_seal(), `outer` holds the order in which the spans were added. */
	return VECTOR_PUSH(&spans->all,
			   (struct span){ start, end, value, .outer = (uint32_t)spans->all.count });
}

void spans_reverse(struct spans *spans)
{
	VECTOR_FOR(span, &spans->all)
		span->outer = ~span->outer;
}

static int compare_spans(const void *left, const void *right)
{
	const struct span *a = left;
	const struct span *b = right;
	return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->outer, b->outer);
}

/* Goes outwards from span `index` to the first that ends after `point`. */
static uint32_t reaching_past(const struct spans *spans, uint32_t index, uint64_t point)
{
	while (index != NO_SPAN && spans->all.items[index].end <= point)
		index = spans->all.items[index].outer;
	return index;
}

void spans_seal(struct spans *spans)
{
	VECTOR_SORT(&spans->all, compare_spans);
	uint32_t previous = NO_SPAN;
	for (uint32_t i = 0; i < spans->all.count; previous = i++)
		spans->all.items[i].outer = reaching_past(spans, previous, spans->all.items[i].end);
}

void spans_deinit(struct spans *spans)
{
	free(spans->all.items);
	*spans = (struct spans){ 0 };
}

const struct span *spans_find(const struct spans *spans, uint64_t point)
{
	size_t low = 0;
	size_t high = spans->all.count;
	while (high - low > FEW_SPANS) {
		size_t middle = (low + high) / 2;
		if (spans->all.items[middle].start <= point)
			low = middle + 1;
		else
			high = middle;
	}
	size_t begun = low;
	for (size_t i = low; i < high; i++)
		begun += spans->all.items[i].start <= point;

	uint32_t index = reaching_past(spans, begun > 0 ? (uint32_t)(begun - 1) : NO_SPAN, point);
	return index != NO_SPAN ? &spans->all.items[index] : NULL;
}
