/* SPDX-License-Identifier: BSD-2-Clause */
/* Running checks in a forked child of the test, and holding another thread inside the library. */
#ifndef TESTS_FORKS_H
#define TESTS_FORKS_H

#include <semaphore.h>

#include "support/sample.h"

/* A child cannot report through ATF, so a failed check ends it. */
#define CHILD_REQUIRE(condition)                                                                   \
	((condition) ? (void)0 : child_fail(#condition, __FILE__, __LINE__))

_Noreturn void child_fail(const char *what, const char *file, int line);

/*
 * fork(), with an alarm in the child that ends it if it hangs. Under a sanitizer, it first waits
 * until the other threads sleep, which include the library's.
 */
pid_t child_start(void);

/* Reaps a child, which must have exited with 0. */
void child_require_success(pid_t child);

/* In a child: requires that an address has this name. */
void child_require_name(struct proc_handle *handle, uint64_t addr, const char *name);

/* Runs `work` in a traced child, which has a copy of every handle. */
unsigned count_system_calls(void (*work)(const void *), const void *arg);

#define REQUIRE_AT_MOST(limit, count, what)                                                        \
	do {                                                                                       \
		unsigned counted = (count);                                                        \
		ATF_REQUIRE_MSG(counted <= (limit), "%s: %u system calls", what, counted);         \
	} while (0)

/* Stops the first thread that reaches it, until it is opened. */
struct gate {
	sem_t reached;
	sem_t opened;
	_Atomic bool used;
};

void gate_init(struct gate *gate);
void gate_pass(struct gate *gate);
void gate_await(struct gate *gate);
void gate_open(struct gate *gate);

#endif
