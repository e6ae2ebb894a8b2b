/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Counts the threads that are reading shared data without a lock, so that a writer can tell when
 * data that it has replaced may be freed. Counting never blocks.
 *
 * A reader calls readers_enter() before it loads the shared pointer, and readers_leave() when it is
 * done. There is one counter, or stripe, for each processor, on cache lines of its own, so readers
 * do not slow each other. Replaced data may be freed once every stripe has been seen at zero since
 * the replacement. They need not all be zero at the same moment.
 */
#ifndef BASE_READERS_H
#define BASE_READERS_H

#include <sched.h>
#include <stdatomic.h>
#include <stdint.h>
#if __has_include(<sys/rseq.h>)
#include <sys/rseq.h>
#endif

#define READER_STRIPES 32
#define ALL_STRIPES    UINT32_MAX

struct readers {
	struct {
		char padding[124]; /* processors fetch lines in pairs */
		atomic_uint count;
	} stripes[READER_STRIPES];
};

/*
 * Returns the current processor's number. Since glibc 2.35, the kernel keeps it in the thread's
 * rseq area, which is quicker to read than sched_getcpu().
 */
static inline unsigned readers_processor(void)
{
#ifdef RSEQ_SIG
	const volatile struct rseq *area =
		(const void *)((const char *)__builtin_thread_pointer() + __rseq_offset);
	int known = (int)area->cpu_id;
	if (__builtin_expect(known >= 0, 1))
		return (unsigned)known;
#endif
	return (unsigned)sched_getcpu();
}

/* Returns the stripe to pass to readers_leave(). */
static inline unsigned readers_enter(struct readers *readers)
{
	unsigned stripe = readers_processor() % READER_STRIPES;
	atomic_fetch_add(&readers->stripes[stripe].count, 1);
	return stripe;
}

static inline void readers_leave(struct readers *readers, unsigned stripe)
{
	atomic_fetch_sub_explicit(&readers->stripes[stripe].count, 1, memory_order_release);
}

/* Returns a bit for each stripe that has a reader now. */
static inline uint32_t readers_busy(struct readers *readers)
{
	uint32_t busy = 0;
	for (unsigned stripe = 0; stripe < READER_STRIPES; stripe++)
		busy |= (uint32_t)(readers->stripes[stripe].count != 0) << stripe;
	return busy;
}

#endif
