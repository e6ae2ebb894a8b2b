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

/*
 * Shows a short line of ASCII, unless we are in the background or a program has taken over the
 * screen. If a command writes to the terminal too, the line keeps to the right margin and leaves
 * the cursor where it is, so that the command's text is neither moved nor erased.
 */
void progress_show_status(const char *text, bool shares_terminal);

/* Erases the line, if there is one. Call it before anything else may reach the terminal. */
void progress_erase(void);

#endif
