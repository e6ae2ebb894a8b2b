/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Decides whether the FILE of a probe names a source file. An absolute FILE must be the whole path.
 * A relative one must be its last components, so `io.c` matches `lib/io.c` and not `stdio.c`.
 */
#ifndef PROBE_SOURCE_PATH_H
#define PROBE_SOURCE_PATH_H

#include <limits.h>

#include "probe/pattern.h"

struct source_path {
	char text[PATH_MAX];
	bool is_glob;
};

int source_path_init(struct source_path *wanted, const struct pattern *pattern);
bool source_path_matches(const struct source_path *wanted, const char *path);

#endif
