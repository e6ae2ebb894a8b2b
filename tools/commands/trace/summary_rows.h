/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The rows of the summary, found by a key. A row is formatted at its first event, because a
 * stack's addresses mean something else after a dlclose() or an exec.
 */
#ifndef TOOLS_COMMANDS_TRACE_SUMMARY_ROWS_H
#define TOOLS_COMMANDS_TRACE_SUMMARY_ROWS_H

#include "commands/trace/event_types.h"
#include "common/histogram.h"

struct summary_row {
	uint64_t count;
	const char *key;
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
	size_t text_size; /* of all keys and texts */

	FILE *draft_stream;
	char *draft;
	size_t draft_size;
};

void summary_rows_deinit(struct summary_rows *table);

/*
 * The first returns a stream. Write an event's key to it, and find its row. If there is none, go on
 * to write the row's text, unless that is the key, and add it.
 */
FILE *summary_rows_begin(struct summary_rows *table);
struct summary_row *summary_rows_find(struct summary_rows *table);
struct summary_row *summary_rows_add(struct summary_rows *table, const struct event_type *type);

/* Whether the rows have taken all the memory that they should. */
bool summary_rows_are_full(const struct summary_rows *table);

/* Sorts the rows: the longest total time first if they have one, or else the largest count. */
void summary_rows_sort(struct summary_rows *table);

#endif
