/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * One field of a probe: a name or a shell glob. C++, Rust and Go names contain stars and brackets,
 * so these are not wildcards where they look like part of a name (`operator*`, `f(char*)`,
 * `f[abi:cxx11]`). That depends on the text alone, so a pattern means the same in every object.
 */
#ifndef PROBE_PATTERN_H
#define PROBE_PATTERN_H

#include <stdbool.h>

#include "base/arena.h"

struct pattern {
	const char *text;  /* without its escapes; NULL if the probe omits this field */
	const char *glob;  /* for fnmatch(); NULL if there is no wildcard */
	const char *words; /* substrings of every match, even mangled; ends with "" */
};

/* The strings live in `arena`. */
int pattern_init(struct pattern *pattern, const char *text, size_t length, struct arena *arena);

/* Without a wildcard, the spaces around punctuation do not count. */
bool pattern_matches(const struct pattern *pattern, const char *name);

bool pattern_matches_all(const struct pattern *pattern);

/* Returns false if `name` cannot match. This saves demangling most names. */
bool pattern_may_match(const struct pattern *pattern, const char *name);
const char *pattern_longest_word(const struct pattern *pattern);

/* Returns the bracket that closes the one at `open`, or NULL. */
const char *pattern_bracket_end(const char *open);

#endif
