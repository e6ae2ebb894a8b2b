/* SPDX-License-Identifier: BSD-2-Clause */
/* The names by which a function answers to a probe. */
#ifndef PROBE_NAMES_H
#define PROBE_NAMES_H

#include "probe/pattern.h"

enum name_match {
	MATCH_NONE,
	MATCH_STEM, /* only once the suffixes are dropped */
	MATCH_WHOLE
};

/*
 * Tries a raw name, and what it demangles to: with its parameters if the pattern has any, and else
 * without. Returns an enum name_match, or a negative errno.
 */
int name_match(const struct pattern *pattern, const char *name);

#endif
