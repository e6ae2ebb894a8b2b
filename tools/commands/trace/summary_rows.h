/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The rows of the summary, found by their text. An event is formatted when it happens, because a
 * stack's addresses mean something else after a dlclose() or an exec.
 */
#ifndef TOOLS_COMMANDS_TRACE_SUMMARY_ROWS_H
#define TOOLS_COMMANDS_TRACE_SUMMARY_ROWS_H

#include "commands/trace/event_types.h"
#include "common/histogram.h"

struct summary_row {
	uint64_t count;
	const char *text;
	const struct event_type *type; /* of its first event */
	struct histogram *latency;     /* the row owns it; or NULL */
};

/* Start with all zeroes. */
struct summary_rows {
	void *tree;
	struct summary_row **rows;
	size_t count;
	size_t capacity;

	FILE *key_stream;
	char *key_text;
	size_t key_size;
};

void summary_rows_deinit(struct summary_rows *table);

/* Returns a stream for an event's text. Write the text, then find or add its row. */
FILE *summary_rows_begin(struct summary_rows *table);
struct summary_row *summary_rows_find(struct summary_rows *table, const struct event_type *type);

/* Sorts the rows: the longest total time first if they have one, or else the largest count. */
void summary_rows_sort(struct summary_rows *table);

#endif
