/* SPDX-License-Identifier: BSD-2-Clause */
#include "common/histogram.h"

#include <inttypes.h>

#define BAR	  "@@@@@@@@@@@@@@@@@@@@@@@@"
#define BAR_WIDTH ((int)sizeof(BAR) - 1)

void histogram_add(struct histogram *histogram, uint64_t ns)
{
	histogram->count++;
	histogram->total += ns;
	if (ns > histogram->longest)
		histogram->longest = ns;
	histogram->buckets[63 - __builtin_clzll(ns | 1)]++;
}

static uint64_t bucket_start(size_t bucket)
{
	return bucket == 0 ? 0 : UINT64_C(1) << bucket;
}

static size_t first_bucket(const struct histogram *histogram)
{
	size_t first = 0;
	while (first < ARRAY_LEN(histogram->buckets) && histogram->buckets[first] == 0)
		first++;
	return first;
}

size_t histogram_rows(const struct histogram *histogram)
{
	size_t first = first_bucket(histogram);
	size_t end = ARRAY_LEN(histogram->buckets);
	while (end > first && histogram->buckets[end - 1] == 0)
		end--;
	return end - first;
}

void histogram_print_heading(struct output *out)
{
	text_printf(out, "%12s ---- Time Distribution --- %9s", "nsec", "count");
}

void histogram_print_row(struct output *out, const struct histogram *histogram, size_t row)
{
	if (row >= histogram_rows(histogram)) {
		text_spaces(out, HISTOGRAM_WIDTH);
		return;
	}
	size_t bucket = first_bucket(histogram) + row;
	uint64_t count = histogram->buckets[bucket];

	/* Rounding up keeps a rare slow call in sight. */
	int length = (int)((count * BAR_WIDTH + histogram->count - 1) / histogram->count);
	text_printf(out, "%12" PRIu64 " |%-*.*s| %9" PRIu64, bucket_start(bucket), BAR_WIDTH,
		    length, BAR, count);
}

void json_histogram(struct output *out, const char *key, const struct histogram *histogram)
{
	json_begin_array(out, key);
	for (size_t i = 0; i < ARRAY_LEN(histogram->buckets); i++) {
		if (histogram->buckets[i] == 0)
			continue;
		json_begin_object(out, NULL);
		json_unsigned(out, "from", bucket_start(i));
		json_unsigned(out, "count", histogram->buckets[i]);
		json_end_object(out);
	}
	json_end_array(out);
}

/* Prints `value` divided by `scale`, which is a power of ten, with all its decimals. */
static void print_fixed_point(struct output *out, uint64_t value, uint64_t scale)
{
	text_unsigned(out, value / scale);
	if (scale > 1)
		text_char(out, '.');
	for (uint64_t place = scale / 10; place > 0; place /= 10)
		text_char(out, (char)('0' + value / place % 10));
}

void text_duration(struct output *out, uint64_t ns)
{
	static const char *const units[] = { "ns", "us", "ms", "s" };
	size_t unit = 0;
	uint64_t scale = 1;
	for (; ns >= 1000 && (scale > 1 || unit + 1 < ARRAY_LEN(units)); ns /= 10) {
		unit += scale == 1;
		scale = scale == 1 ? 100 : scale / 10;
	}
	print_fixed_point(out, ns, scale);
	text_literal(out, units[unit]);
}

void text_seconds(struct output *out, uint64_t ns, int width)
{
	int length = sizeof("0.000000") - 1;
	for (uint64_t seconds = ns / 1000000000; seconds >= 10; seconds /= 10)
		length++;
	text_spaces(out, width - length);
	print_fixed_point(out, ns / 1000, 1000000);
}
