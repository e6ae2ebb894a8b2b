/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Decides whether a function's raw name matches a probe, in any of the ways that people write it.
 */
#ifndef PROBE_NAMES_H
#define PROBE_NAMES_H

#include "probe/pattern.h"

enum name_match {
	MATCH_NONE,
	MATCH_STEM, /* only without a compiler's suffix, such as `.isra.0` */
	MATCH_WHOLE
};

/*
 * Tries the raw name and the demangled one, the latter with its parameters only if the pattern has
 * some. Returns an enum name_match, or a negative errno.
 */
int name_match(const struct pattern *pattern, const char *name);

#endif
