/* SPDX-License-Identifier: BSD-2-Clause */
/* Writes the trials of the section `cold`. Each call replaces those of the one before. */
#ifndef BENCH_QUESTIONS_H
#define BENCH_QUESTIONS_H

#include "bench/subject.h"
#include "bench/trial.h"

/* An object with DWARF. */
struct debuggee {
	const char *opening; /* the client's step that gives a handle */
	const char *debug_path;
	const char *section; /* whose functions are asked about */
	uint64_t bias;
};

/* MAX_TRIALS trials, each on other random functions. `attach` is "attach" or "lazy". */
void write_first_answers(const struct subject *subject, const char *attach, size_t count);
void write_second_process(const struct subject *subject);
void write_first_lines(const struct debuggee *debuggee);

/* One trial for each name. */
void write_probes(const struct debuggee *debuggee, const char *const *names, size_t count);

/* One trial of `count` questions, which are timed when they are repeated. */
void write_warm_addrs(const struct subject *subject, size_t count);
void write_warm_names(const struct subject *subject, size_t count);
void write_warm_lines(const struct debuggee *debuggee, size_t count);

#endif
