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

/* Records are made of whole words, so no word wraps around. */
uint64_t perf_ring_peek(const struct perf_ring *ring, size_t index)
{
	uint64_t word;
	memcpy(&word, ring->data + ((ring->position + index * sizeof(word)) & (ring->size - 1)),
	       sizeof(word));
	return word;
}

const struct perf_event_header *perf_ring_next(struct perf_ring *ring, void *spare)
{
	size_t offset = ring->position & (ring->size - 1);
	const struct perf_event_header *record = (const void *)(ring->data + offset);
	ring->position += record->size;

	size_t room = ring->size - offset;
	if (record->size <= room)
		return record;
	memcpy(spare, record, room);
	memcpy((char *)spare + room, ring->data, record->size - room);
	return spare;
}

/* The full barrier makes a later refresh see all that was written while the room was taken. */
void perf_ring_release(struct perf_ring *ring)
{
	__atomic_store_n(&ring->control->data_tail, ring->position, __ATOMIC_RELEASE);
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
}
