/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Which engine has each place in a file, in all processes of a trace. They must agree: the kernel
 * finds a uprobe by its file and offset alone. In a process that has ever had a uprobe, it takes a
 * breakpoint's trap there for the uprobe's, and removes the one with the other.
 */
#ifndef TRACE_PLACES_H
#define TRACE_PLACES_H

#include <stdbool.h>

#include "base/registry.h"

struct point;

enum place_use {
	PLACE_UNUSED,
	PLACE_BREAKPOINTS,
	PLACE_UPROBES /* some may be left from a program that has ended */
};

/* Zeroes are an empty table. */
struct places {
	struct registry table;
	bool had_breakpoints;
	bool had_uprobes;
};

void places_deinit(struct places *places);

enum place_use places_use(struct places *places, const struct point *point);
int places_set_use(struct places *places, const struct point *point, enum place_use use);

/* Whether another tracer is known to have a uprobe where we have a breakpoint. */
bool places_are_contested(struct places *places);

#endif
