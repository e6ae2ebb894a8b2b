/* SPDX-License-Identifier: BSD-2-Clause */
/* Reading the monotonic clock, and comparing timestamps. */
#ifndef BASE_CLOCK_H
#define BASE_CLOCK_H

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#define NANOSECONDS UINT64_C(1000000000) /* in a second */
#define NS_PER_MS   (NANOSECONDS / 1000)

static inline uint64_t clock_nanoseconds(struct timespec time)
{
	return (uint64_t)time.tv_sec * NANOSECONDS + (uint64_t)time.tv_nsec;
}

/* Nanoseconds on the monotonic clock. */
static inline uint64_t clock_now(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return clock_nanoseconds(now);
}

/* Nanoseconds that the calling thread has run. It takes a system call. */
static inline uint64_t clock_thread_time(void)
{
	struct timespec time;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
	return clock_nanoseconds(time);
}

static inline bool clock_same(struct timespec a, struct timespec b)
{
	return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec;
}

#endif
