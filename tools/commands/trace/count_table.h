/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Counts equal texts. What is counted is written out when it happens, because the addresses of a
 * stack mean something else after a dlclose or an exec.
 */
#ifndef TOOLS_COMMANDS_TRACE_COUNT_TABLE_H
#define TOOLS_COMMANDS_TRACE_COUNT_TABLE_H

#include "commands/trace/probes.h"

#include <stdio.h>

struct tally_row {
	uint64_t count;
	const char *text;
	const struct probe *probe; /* of its first event */
};

struct tally {
	void *tree;
	struct tally_row **rows;
	size_t count;
	size_t capacity;

	FILE *draft;
	char *draft_text;
	size_t draft_size;
};

void tally_deinit(struct tally *tally);

/* Returns the stream on which to write a text, which tally_add() then counts. */
FILE *tally_begin(struct tally *tally);
void tally_add(struct tally *tally, const struct probe *probe, uint64_t count);

/* Sorts the rows, the largest count first. */
void tally_sort(struct tally *tally);

#endif
