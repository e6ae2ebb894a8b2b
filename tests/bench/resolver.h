/* SPDX-License-Identifier: BSD-2-Clause */
/* One face for each contestant. All copy the name out, as proc_addr2sym() does. */
#ifndef BENCH_RESOLVER_H
#define BENCH_RESOLVER_H

#include "bench/bench.h"

#define ANSWER_SIZE 16384

struct resolver {
	const char *name;
	bool demangles;
	void (*prepare)(void); /* not timed; may be NULL */
	void *(*attach)(pid_t pid);

	/* These return the function's address, or 0. */
	uint64_t (*by_addr)(void *state, uint64_t addr, char name[ANSWER_SIZE]);
	uint64_t (*by_name)(void *state, const char *path, const char *name);
};

extern const struct resolver resolver_libproc;
extern const struct resolver resolver_libproc_lazy;
extern const struct resolver resolver_plain;
extern const struct resolver resolver_libdwfl;
extern const struct resolver resolver_bcc;

static inline void copy_answer(char to[ANSWER_SIZE], const char *from)
{
	size_t length = strnlen(from, ANSWER_SIZE - 1);
	memcpy(to, from, length);
	to[length] = '\0';
}

#endif
