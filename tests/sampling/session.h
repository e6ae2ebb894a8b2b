/* SPDX-License-Identifier: BSD-2-Clause */
/* Samples tests/fixtures/sampling/spinner.c, and keeps each sample as text. */
#ifndef TESTS_SAMPLING_SESSION_H
#define TESTS_SAMPLING_SESSION_H

#include "support/host.h"

struct kept_sample {
	pid_t pid;
	pid_t tid;
	uint64_t time;
	enum proc_stack_end end;

	/* As in "THREAD;OBJECT`OUTERMOST;OBJECT`INNERMOST;|;OUTERMOST_IN_KERNEL;", with ? for none
	 */
	const char *stack;
};

struct session {
	struct target spinner;
	struct proc_sampler *sampler;
	struct kept_sample *samples;
	size_t count;
	struct proc_sampler_status status; /* once it has ended */
};

/* Returns the decimal number at the start of a text, or 0. */
int number_in(const char *text);

/* The value of kernel.perf_event_paranoid */
int paranoia(void);

/* Skips the case for a user whom this machine allows no sampling. */
void need_sampling(void);

/* Builds it as ./spinner, after need_sampling(). */
void spinner_build(const char *flags);
struct target spinner_start(const char *command);

/* Keeps it on one processor, so that all its records go to the same rings. */
void spinner_pin(const struct target *spinner);

/* These start a command that runs a spinner. The first also adds its process to the sampler. */
struct session *session_start(const char *command, size_t stack_size);
struct session *session_prepare(const char *command, size_t stack_size);

/* The session is its argument. */
proc_sample_f keep_sample;

/* Sends a command, reads samples until it is done, and returns the answer as a number. */
pid_t session_run(struct session *session, const char *command);

/* Ends the spinner's input, reads to the end, and destroys the sampler. */
void session_end(struct session *session);

/* Counts the samples whose stack matches a shell pattern. */
size_t samples_like(const struct session *session, const char *pattern);

/*
 * Requires a sample for each millisecond that was spent in such stacks. The bounds leave room for
 * a slow timer, but not for sampling twice.
 */
#define REQUIRE_TIME(session, pattern, milliseconds)                                               \
	require_time(session, pattern, milliseconds, __LINE__)
void require_time(const struct session *session, const char *pattern, size_t milliseconds,
		  int line);

#endif
