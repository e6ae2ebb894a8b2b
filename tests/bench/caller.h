/* SPDX-License-Identifier: BSD-2-Clause */
/* A program that times its own calls of work(), so that no tracer's start-up is in the figure. */
#ifndef BENCH_CALLER_H
#define BENCH_CALLER_H

#include "bench/bench.h"

/* A command that counts the calls of `./caller $CALLS`, and writes their number to `count`. */
struct counter {
	const char *name;
	const char *command;
	long calls;
};

extern const struct counter ltrace_counter;

void caller_build(void);

/* Starts it with its output in ./log. `idle_threads` is a number as text, or NULL. */
struct proc_handle *caller_open(long calls, char *idle_threads);

/* Sets a breakpoint on work(), and returns its address. */
uint64_t caller_break(struct proc_handle *handle, unsigned long *saved);

/* Checks the count, and gives the calls a second from the program's output. */
double caller_rate(const char *output, long calls, long counted);

/* For in_turn(): runs a struct counter, and gives one figure, its calls a second. */
void measure_counter(const void *arg, double *figures);

#endif
