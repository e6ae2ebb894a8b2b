/* SPDX-License-Identifier: BSD-2-Clause */
#include "trace/kernel/ring.h"

#include <sched.h>
#include <sys/mman.h>

#include "base/error.h"
#include "trace/kernel/bpf.h"

/* Every writer reads the consumer's position, so it is stored only after this many bytes. */
#define PUBLISH_STEP (64 * KIB)

static size_t producer_size(const struct kernel_ring *ring)
{
	return ring->page_size + 2 * ring->size;
}

int kernel_ring_init(struct kernel_ring *ring, size_t size)
{
	int fd = create_map(BPF_MAP_TYPE_RINGBUF, 0, 0, size, 0);
	if (fd < 0)
		return fd;
	*ring = (struct kernel_ring){ fd, size, .page_size = (size_t)sysconf(_SC_PAGESIZE) };
	ring->consumer = mmap(NULL, ring->page_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	ring->producer =
		mmap(NULL, producer_size(ring), PROT_READ, MAP_SHARED, fd, (off_t)ring->page_size);
	if (ring->consumer == MAP_FAILED || ring->producer == MAP_FAILED)
		return fail_errno("cannot map a BPF ring");
	return 0;
}

void kernel_ring_deinit(struct kernel_ring *ring)
{
	if (ring->size == 0)
		return;
	if (ring->consumer != MAP_FAILED)
		munmap(ring->consumer, ring->page_size);
	if (ring->producer != MAP_FAILED)
		munmap(ring->producer, producer_size(ring));
	close(ring->fd);
}

/* An entry is a header, which starts with the length of the rest, and then a record. */
static const uint32_t *oldest_entry(const struct kernel_ring *ring)
{
	return (const void *)((const char *)ring->producer + ring->page_size +
			      (ring->consumed & (ring->size - 1)));
}

static void publish(const struct kernel_ring *ring)
{
	if (*ring->consumer != ring->consumed)
		__atomic_store_n(ring->consumer, ring->consumed, __ATOMIC_RELEASE);
}

/* The programs never sleep or discard between reserving an entry and submitting it. */
const struct raw_record *kernel_ring_peek(struct kernel_ring *ring)
{
	if (ring->consumed == ring->produced)
		ring->produced = __atomic_load_n((uint64_t *)ring->producer, __ATOMIC_ACQUIRE);
	if (ring->consumed == ring->produced) {
		publish(ring);
		return NULL;
	}
	const uint32_t *entry = oldest_entry(ring);
	while ((__atomic_load_n(entry, __ATOMIC_ACQUIRE) & BPF_RINGBUF_BUSY_BIT) != 0)
		sched_yield();
	return (const void *)((const char *)entry + BPF_RINGBUF_HDR_SZ);
}

void kernel_ring_consume(struct kernel_ring *ring)
{
	ring->consumed += align_up(BPF_RINGBUF_HDR_SZ + *oldest_entry(ring), sizeof(uint64_t));
	if (ring->consumed - *ring->consumer >= PUBLISH_STEP)
		publish(ring);
}
