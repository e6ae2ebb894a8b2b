/* SPDX-License-Identifier: BSD-2-Clause */
/* Single-steps all threads of a program, and compares walks with the true stack at each step. */
#ifndef TESTS_UNWIND_STEPPER_H
#define TESTS_UNWIND_STEPPER_H

#include "support/support.h"

enum step_start {
	FROM_LOADER,  /* the first instruction after the exec */
	FROM_ENTRY,   /* the program's own first instruction */
	FROM_GO_MAIN, /* the first of the first goroutine */
};

struct step_tally {
	size_t steps;
	size_t wrong;	   /* walks with false frames, or too few, that do not say they guessed */
	size_t incomplete; /* steps at which a walk had all the stack, and yet was not complete */
};

/*
 * Runs a command to its end or for `max_steps`, and prints the first faults. A walk need not be
 * complete in a function whose name matches the expression `excused`, or in one that it calls.
 */
struct step_tally step_through(const char *command, enum step_start start, size_t max_steps,
			       const char *excused);

#endif
