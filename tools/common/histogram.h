/* SPDX-License-Identifier: BSD-2-Clause */
/* Times in nanoseconds: one alone, or many in a histogram with a bucket for each power of two. */
#ifndef TOOLS_COMMON_HISTOGRAM_H
#define TOOLS_COMMON_HISTOGRAM_H

#include "common/output.h"

/* Start with all zeroes. */
struct histogram {
	uint64_t count;
	uint64_t total;
	uint64_t longest;
	uint64_t buckets[64]; /* bucket N starts at 2^N; the first takes 0 too */
};

void histogram_add(struct histogram *histogram, uint64_t ns);

/*
 * The heading and each row are HISTOGRAM_WIDTH wide, and the caller ends their lines, so a stack
 * can stand beside them. The rows go from the first bucket in use to the last; a further one is
 * blank.
 *
 *	        nsec ---- Time Distribution ---     count
 *	        1024 |@@@@@@@@@@@@@@@@@@      |         3
 *	        2048 |@@@@@@                  |         1
 */
#define HISTOGRAM_WIDTH 49
size_t histogram_rows(const struct histogram *histogram);
void histogram_print_heading(struct output *out);
void histogram_print_row(struct output *out, const struct histogram *histogram, size_t row);

/* Writes the buckets in use: [{"from":1024,"count":3},...]. */
void json_histogram(struct output *out, const char *key, const struct histogram *histogram);

/* Three digits and a unit, such as 870ns, 12.3us or 1.50s. */
void text_duration(struct output *out, uint64_t ns);

/* Seconds to the microsecond, such as 0.001250, right-aligned in `width` columns. */
void text_seconds(struct output *out, uint64_t ns, int width);

#endif
