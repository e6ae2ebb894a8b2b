/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Knowing when no reader can still see something that was replaced, with nobody ever waiting.
 *
 * A reader counts itself in before it loads the shared pointer, and out when it is done. The counts
 * are spread over cache lines by processor, so readers do not slow each other. Whatever was
 * replaced may be freed once each count has been seen at zero since, though never all at the same
 * moment.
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

/* Since glibc 2.35 the kernel keeps this up to date in the thread's own memory. */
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

/* Returns the stripe to leave by. */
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
