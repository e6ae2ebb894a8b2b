/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A trial is a list of steps for client/client.c, with the answers that binutils or LLVM give.
 * Each contestant runs it in a new program, which inherits no page from us.
 */
#ifndef BENCH_TRIAL_H
#define BENCH_TRIAL_H

#include "bench/bench.h"

#define MAX_TRIALS 9

enum entrant {
	PRESENT,
	RELEASE, /* 1.0, if it could be built */
	PEER,	 /* the program that $BENCH_CLIENT names, if any */
	ENTRANTS
};

enum cost {
	SECONDS,
	PRIVATE_BYTES,
	PEAK_BYTES,
	COSTS
};

struct trial {
	FILE *steps;
	FILE *answers;
};

/* Over the trials. All is 0 for an entrant that took no part. */
struct outcome {
	double median[COSTS][ENTRANTS];
	double worst[COSTS][ENTRANTS];
};

/* Returns the command that runs an entrant's client, or NULL. */
const char *entrant_command(enum entrant entrant);

struct trial trial_open(size_t number);
void trial_close(struct trial *trial);

/* Runs the first `count` trials, with the entrants in turn. A wrong answer of libproc is fatal. */
struct outcome trials_run(size_t count, size_t rounds);

/* The same for the present library alone. */
struct outcome trials_run_alone(size_t count, size_t rounds);

#endif
