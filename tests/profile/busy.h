/* SPDX-License-Identifier: BSD-2-Clause */
/* The fixture tests/fixtures/profile/busy.c, and reading its profiles. */
#ifndef TESTS_PROFILE_BUSY_H
#define TESTS_PROFILE_BUSY_H

#include "tools/run.h"

/* Builds it as ./busy, with more flags for gcc. Skips the case if this user may not sample. */
void busy_build(const char *flags);

/* Adds up the counts of the folded stacks that match an extended regular expression. */
long samples_matching(const char *file, const char *pattern);

/* Requires that between `least` and `most` percent of the samples match. */
void require_share(const char *file, const char *pattern, long least, long most);

#endif
