/* SPDX-License-Identifier: BSD-2-Clause */
/* Building and starting the programs of tests/fixtures/locks. */
#ifndef TESTS_LOCKS_PROGRAMS_H
#define TESTS_LOCKS_PROGRAMS_H

#include "tools/run.h"

/* Builds NAME.c as ./NAME. */
void build_program(const char *compiler, const char *name);

/*
 * Returns a compiler whose programs load a copy of glibc for which there is no debug file. Uprobes
 * on that copy cannot take the hits of another test's breakpoints.
 */
const char *gcc_with_stripped_glibc(void);

/* Starts a command that runs ./stuck, and puts its pid in $PID and its heap's mutex in $HEAP. */
struct target start_stuck(const char *command);

#endif
