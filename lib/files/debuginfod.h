/* SPDX-License-Identifier: BSD-2-Clause */
/* Asking debuginfod for a file, within a search's time limit and with reports of progress. */
#ifndef FILES_DEBUGINFOD_H
#define FILES_DEBUGINFOD_H

#include "files/debug_file.h"

/* Gives the image of what the servers in $DEBUGINFOD_URLS have. `label` is for progress reports. */
int debuginfod_fetch(struct debug_search *search, const char *build_id, const char *label,
		     enum build_part part, struct image **image);

#endif
