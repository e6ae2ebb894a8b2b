/* SPDX-License-Identifier: BSD-2-Clause */
#include "support/perf_events.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define RING_PAGES 16

uint64_t monotonic_time(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

void perf_events_open(struct perf_events *events, pid_t pid, unsigned flags)
{
	events->attr = (struct perf_event_attr){
		.size = sizeof(events->attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU,
		.sample_id_all = 1,
		.inherit = 1,
		.exclude_kernel = 1,
		.mmap = 1,
		.mmap2 = 1,
		.mmap_data = (flags & WITH_DATA) != 0,
		.build_id = (flags & WITH_BUILD_IDS) != 0,
		.comm = 1,
		.task = 1,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
	};
	events->ring_count = 0;
	for (long cpu = 0; cpu < sysconf(_SC_NPROCESSORS_CONF) && cpu < MAX_PERF_RINGS; cpu++) {
		int fd = (int)syscall(SYS_perf_event_open, &events->attr, pid, cpu, -1,
				      PERF_FLAG_FD_CLOEXEC);
		if (fd < 0 && errno == ENODEV)
			continue;
		ENSURE(fd >= 0, "perf_event_open: %s", strerror(errno));
		void *ring = mmap(NULL, (RING_PAGES + 1) * (size_t)getpagesize(),
				  PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
		ENSURE(ring != MAP_FAILED, "cannot map a ring: %s", strerror(errno));
		events->rings[events->ring_count++] = ring;
		close(fd);
	}
}

static void copy_out(const struct perf_event_mmap_page *ring, uint64_t position, void *to,
		     size_t size)
{
	const char *data = (const char *)ring + ring->data_offset;
	for (size_t i = 0; i < size; i++)
		((char *)to)[i] = data[(position + i) & (ring->data_size - 1)];
}

void perf_events_drain(struct perf_events *events,
		       void (*visit)(void *arg, const struct perf_event_header *record), void *arg)
{
	static union {
		struct perf_event_header header;
		char bytes[UINT16_MAX];
	} record;

	for (size_t i = 0; i < events->ring_count; i++) {
		struct perf_event_mmap_page *ring = events->rings[i];
		uint64_t head = __atomic_load_n(&ring->data_head, __ATOMIC_ACQUIRE);
		for (uint64_t tail = ring->data_tail; tail < head; tail += record.header.size) {
			copy_out(ring, tail, &record, sizeof(record.header));
			copy_out(ring, tail, &record, record.header.size);
			visit(arg, &record.header);
		}
		__atomic_store_n(&ring->data_tail, head, __ATOMIC_RELEASE);
	}
}

struct feed {
	const struct perf_event_attr *attr;
	struct proc_recording *recording;
};

static void add_record(void *arg, const struct perf_event_header *record)
{
	const struct feed *feed = arg;
	ENSURE(proc_recording_add_perf(feed->recording, feed->attr, record, record->size) == 1,
	       "a record of type %u: %s", record->type, proc_errmsg());
}

void perf_events_feed(struct perf_events *events, struct proc_recording *recording)
{
	perf_events_drain(events, add_record, &(struct feed){ &events->attr, recording });
}
