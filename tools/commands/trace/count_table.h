/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Counts events by their text, for the summary. An event is formatted when it happens, because a
 * stack's addresses mean something else after a dlclose() or an exec.
 */
#ifndef TOOLS_COMMANDS_TRACE_COUNT_TABLE_H
#define TOOLS_COMMANDS_TRACE_COUNT_TABLE_H

#include "commands/trace/probes.h"

#include <stdio.h>

struct count_row {
	uint64_t count;
	const char *text;
	const struct probe *probe; /* of its first event */
};

struct count_table {
	void *tree;
	struct count_row **rows;
	size_t count;
	size_t capacity;

	FILE *key_stream;
	char *key_text;
	size_t key_size;
};

void count_table_deinit(struct count_table *table);

/* Returns a stream for an event's text. Write the text, then call count_table_add(). */
FILE *count_table_begin(struct count_table *table);
void count_table_add(struct count_table *table, const struct probe *probe, uint64_t count);

/* Sorts the rows, the largest count first. */
void count_table_sort(struct count_table *table);

#endif
