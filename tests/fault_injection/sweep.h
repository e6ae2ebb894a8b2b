/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Runs one piece of work under every shortage in turn. Each time it must give its usual answer, or
 * else ENOMEM or EMFILE with a sentence. It must then give its usual answer when it is tried again,
 * and in the end nothing may be left of it: no memory, mapping, descriptor, thread or process.
 */
#ifndef TESTS_FAULT_INJECTION_SWEEP_H
#define TESTS_FAULT_INJECTION_SWEEP_H

#include "support/support.h"

struct sweep {
	/* Runs short. Gives 0, or -1 as the library does; what it has learned goes to say(). */
	int (*work)(void);
	/* Strings that the usual answer must hold, up to NULL */
	const char *const *truths;

	/* These may be NULL, and do not run short. */
	void (*before)(void);
	void (*after)(void);
	void (*check)(void); /* comes last, and may keep memory */
};

#define TRUTHS(...) ((const char *const[]){ __VA_ARGS__, NULL })

/* The process must have no children. */
void sweep(struct sweep sweep);

/* Adds to the answer, and allocates nothing. Returns 0. */
int say(const char *pattern, ...) PRINTF(1, 2);

#endif
