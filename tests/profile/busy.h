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

/*
 * Requires at least half of the samples that this much time in such stacks should give at 1 kHz.
 * Unlike a share, this holds under emulation, where a program's start may outweigh its work.
 */
void require_time(const char *file, const char *pattern, long milliseconds);

#endif
