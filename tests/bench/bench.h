/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The benchmark. Every figure that is judged is a ratio between things measured in turn in one run,
 * and every answer is checked. A missed target is reported; only a wrong answer fails the run.
 */
#ifndef BENCH_H
#define BENCH_H

#include <inttypes.h>
#include <libproc_ext.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "support/commands.h"

#define ROUNDS 5

/* How many rounds in_turn() makes. Sections whose measurements take seconds have fewer. */
extern size_t round_count;

/* Seconds on the monotonic clock. */
double now(void);

/* This process's anonymous memory, in bytes. */
double private_memory(void);

/* The largest that its resident size has been, in bytes. */
double peak_memory(void);

/* Sorts the values. */
double median(double *values, size_t count);

/* Runs `measure` in a new process, so that no cache is warm, and brings its `figures` back. */
void isolated(void (*measure)(const void *arg, double *figures), const void *arg, double *figures,
	      size_t count);

/* The same for each of several arguments in turn, for each round; gives each figure's median. */
void in_turn(void (*measure)(const void *arg, double *figures), const void *args, size_t arg_size,
	     size_t arg_count, double *figures, size_t count);

/* isolated() in two halves, so that measurements that are not of time can run at once. */
struct measurement {
	pid_t pid;
	int fd;
	double *figures;
	size_t size;
};

struct measurement measurement_start(void (*measure)(const void *arg, double *figures),
				     const void *arg, double *figures, size_t count);
void measurement_finish(struct measurement measurement);

struct proc_handle *open_read_only(pid_t pid, int flags);

/* Returns the seconds that a shell command takes. */
double time_command(const char *command);

/* For in_turn(), on a command's text: gives one figure, its seconds as the mean of a few runs. */
void measure_short_command(const void *arg, double *figures);

/* The frames' addresses that proctool's `stack` or eu-stack prints, sorted. */
const char *frame_addrs(const char *command);

char *show_time(double seconds);
char *show_bytes(double bytes);

void heading(const char *title);
void show(const char *what, const char *value);
void at_least(const char *what, double value, double target);
void at_most(const char *what, double value, double target);

/* Judges the growth of a cost from a tenth of the size. */
void linear(const char *what, double full, double tenth);

void bench_cold(void);
void bench_programs(void);
void bench_generated(void);
void bench_throughput(void);
void bench_misses(void);
void bench_growth(void);
void bench_scale(void);
void bench_source(void);
void bench_control(void);
void bench_debugger(void);
void bench_tracing(void);
void bench_records(void);
void bench_locks(void);
void bench_cores(void);
void bench_kernel(void);
void bench_unwind(void);
void bench_lifetimes(void);
void bench_profile(void);

#endif
