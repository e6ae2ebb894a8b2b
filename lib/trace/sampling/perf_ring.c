/* SPDX-License-Identifier: BSD-2-Clause */
#include "trace/sampling/perf_ring.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#include "base/macros.h"

int perf_ring_init(struct perf_ring *ring, int fd, size_t size)
{
	*ring = (struct perf_ring){ .fd = fd, .size = size };
	size_t page = (size_t)getpagesize();
	void *start = mmap(NULL, page + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (start == MAP_FAILED)
		return -errno;
	ring->control = start;
	ring->data = (unsigned char *)start + page;
	return 0;
}

void perf_ring_deinit(struct perf_ring *ring, bool is_mapped)
{
	if (ring->control != NULL && is_mapped)
		munmap(ring->control, (size_t)getpagesize() + ring->size);
	cleanup_close(&ring->fd);
	*ring = (struct perf_ring){ .fd = -1 };
}

bool perf_ring_refresh(struct perf_ring *ring)
{
	ring->end = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
	return perf_ring_has_record(ring);
}

static void copy_out(const struct perf_ring *ring, uint64_t position, void *to, size_t size)
{
	size_t offset = position & (ring->size - 1);
	size_t first = MIN(size, ring->size - offset);
	memcpy(to, ring->data + offset, first);
	memcpy((char *)to + first, ring->data, size - first);
}

struct perf_event_header perf_ring_header(const struct perf_ring *ring)
{
	struct perf_event_header header;
	copy_out(ring, ring->position, &header, sizeof(header));
	return header;
}

uint64_t perf_ring_peek(const struct perf_ring *ring, size_t index)
{
	uint64_t word;
	copy_out(ring, ring->position + index * sizeof(word), &word, sizeof(word));
	return word;
}

/*
 * The kernel ends the copy of a stack at the top of the address space, and does not pad it. So
 * after a stack pointer that is no multiple of 8, as is usual on i386, records may lie anywhere.
 */
const struct perf_event_header *perf_ring_next(struct perf_ring *ring, void *spare)
{
	size_t size = perf_ring_header(ring).size;
	size_t offset = ring->position & (ring->size - 1);
	ring->position += size;
	if (offset % sizeof(uint64_t) == 0 && size <= ring->size - offset)
		return (const void *)(ring->data + offset);
	copy_out(ring, offset, spare, size);
	return spare;
}

/* The full barrier makes a later refresh see all that was written while the room was taken. */
void perf_ring_release(struct perf_ring *ring)
{
	__atomic_store_n(&ring->control->data_tail, ring->position, __ATOMIC_RELEASE);
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
}
