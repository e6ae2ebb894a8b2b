/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * One part of a probe: a name, or a shell glob. C++, Rust and Go names hold stars and brackets of
 * their own, so one that stands where only a name would have it (`operator*`, `f(char*)`,
 * `f[abi:cxx11]`) is no wildcard. The text alone decides, so it means the same in every object.
 */
#ifndef PROBE_PATTERN_H
#define PROBE_PATTERN_H

#include <stdbool.h>

#include "base/arena.h"

struct pattern {
	const char *text;  /* less its escapes; NULL for a part that was left out */
	const char *glob;  /* for fnmatch(); NULL if there is no wildcard */
	const char *words; /* that every match holds even when mangled; an empty one ends them */
};

/* The strings live in `arena`. */
int pattern_init(struct pattern *pattern, const char *text, size_t length, struct arena *arena);

/* Without a wildcard, the spaces around punctuation do not count. */
bool pattern_matches(const struct pattern *pattern, const char *name);

bool pattern_matches_all(const struct pattern *pattern);

/* A quick test, which spares the demangling of most names. */
bool pattern_may_match(const struct pattern *pattern, const char *name);
const char *pattern_longest_word(const struct pattern *pattern);

/* Returns the bracket that closes the one at `open`, or NULL. */
const char *pattern_bracket_end(const char *open);

#endif
