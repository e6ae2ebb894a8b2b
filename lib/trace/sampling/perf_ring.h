/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A ring buffer of perf_event_open(). The kernel appends records on one processor, and drops those
 * that do not fit. A record is read where it lies, and stays intact until it is released.
 */
#ifndef TRACE_SAMPLING_PERF_RING_H
#define TRACE_SAMPLING_PERF_RING_H

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MAX_RECORD_SIZE ((size_t)UINT16_MAX + 1)

struct perf_ring {
	int fd;				      /* of the event that owns it, or -1 */
	struct perf_event_mmap_page *control; /* NULL unless it is mapped */
	const unsigned char *data;
	size_t size;	   /* a power of two */
	uint64_t position; /* of the next record; these two count all bytes ever written */
	uint64_t end;	   /* of the records that perf_ring_refresh() has seen */
};

/* Takes `fd`, also on failure. Records no message. */
int perf_ring_init(struct perf_ring *ring, int fd, size_t size);

/* A forked child does not have the mapping, and passes false. */
void perf_ring_deinit(struct perf_ring *ring, bool is_mapped);

/* Looks for new records. Returns whether any are unread. */
bool perf_ring_refresh(struct perf_ring *ring);

/* These return a part of the next record, which must exist. Its header is word 0. */
struct perf_event_header perf_ring_header(const struct perf_ring *ring);
uint64_t perf_ring_peek(const struct perf_ring *ring, size_t index);

static inline bool perf_ring_has_record(const struct perf_ring *ring)
{
	return ring->position < ring->end;
}

/* Moves past a record. One that wraps or is misaligned goes to `spare`, of MAX_RECORD_SIZE. */
const struct perf_event_header *perf_ring_next(struct perf_ring *ring, void *spare);

/* Lets the kernel overwrite the records that were read. */
void perf_ring_release(struct perf_ring *ring);

#endif
