/* SPDX-License-Identifier: BSD-2-Clause */
/* Shows a download on the last line of the terminal that is standard error. */
#ifndef TOOLS_COMMON_PROGRESS_H
#define TOOLS_COMMON_PROGRESS_H

#include <stdint.h>

/* A proc_progress_f. */
int progress_show(void *arg, const char *path, uint64_t done, uint64_t total);

/* Erases the line, if there is one. Call it before anything else may reach the terminal. */
void progress_erase(void);

#endif
