/* SPDX-License-Identifier: BSD-2-Clause */
/* The summary of -c: for each call how often it was made, how often it failed, and its time. */
#ifndef TOOLS_TRUSS_COUNTS_H
#define TOOLS_TRUSS_COUNTS_H

#include "commands/truss/catalog.h"

struct counts {
	const struct catalog *catalog;
	struct tally *tallies; /* one for each call of the catalog */
};

void counts_init(struct counts *counts, const struct catalog *catalog);
void counts_deinit(struct counts *counts);

void counts_add(struct counts *counts, const struct call *call, const struct proc_record *record);

/* Prints the most frequent first. Nothing may be added afterwards. */
void counts_print(struct counts *counts, struct output *out);

#endif
