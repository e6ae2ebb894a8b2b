/* SPDX-License-Identifier: BSD-2-Clause */
/* The names by which a function answers to a probe, and what a compiler's suffix says of it. */
#ifndef PROBE_NAMES_H
#define PROBE_NAMES_H

#include "probe/pattern.h"

/* Where a name has several suffixes, the last of these decides. */
enum name_role {
	ROLE_WHOLE, /* no suffix, or one that only makes the name unique */
	ROLE_CLONE, /* f.isra.0: called in place of f */
	ROLE_TAIL,  /* f.part.0: called by the first part of f, wherever that was inlined */
	ROLE_COLD   /* f.cold: jumped to from within f */
};

/* Also gives the length of the name less its suffixes, unless `stem_length` is NULL. */
enum name_role name_role(const char *name, size_t *stem_length);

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
