/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A line of progress on the terminal that is standard error. It bypasses the stream's buffer, which
 * may hold half a line.
 */
#ifndef TOOLS_COMMON_PROGRESS_H
#define TOOLS_COMMON_PROGRESS_H

#include <stdbool.h>
#include <stdint.h>

/* A proc_progress_f, for a download. */
int progress_show(void *arg, const char *path, uint64_t done, uint64_t total);

/* A line such as "tracing for 0:05, 12 events". Its times are those of now_ms(). */
struct progress_clock {
	const char *activity;
	const char *unit;
	bool shares_terminal;
	int64_t started_at;
	int64_t due; /* INT64_MAX without a terminal */
};

/*
 * If a command writes to the terminal too, the line keeps to the right margin and leaves the cursor
 * where it is, so that the command's text is neither moved nor erased.
 */
void progress_clock_init(struct progress_clock *clock, const char *activity, const char *unit,
			 bool shares_terminal);

/* Shows the line if it is due, unless we are in the background or a program has the screen. */
void progress_clock_show(struct progress_clock *clock, uint64_t count);

/* Erases the line, if there is one. Call it before anything else may reach the terminal. */
void progress_erase(void);

#endif
