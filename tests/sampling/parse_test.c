/* SPDX-License-Identifier: BSD-2-Clause */
/* proc_parse_perf_sample(), on records that the kernel writes for an event of our own. */
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "sampling/session.h"

#define RING_SIZE (128 << 10)

struct taken {
	struct perf_event_attr attr;
	uint64_t id;
	struct perf_event_header *record;
	uint64_t caller; /* of take_sample() */
};

/* Samples this thread as it waits for the first record. */
static __attribute__((noinline)) struct taken take_sample(uint64_t type, uint64_t read_format)
{
	struct taken taken = { .attr = { .type = PERF_TYPE_SOFTWARE,
					 .size = sizeof(taken.attr),
					 .config = PERF_COUNT_SW_CPU_CLOCK,
					 .sample_period = 1000000,
					 .sample_type = type,
					 .read_format = read_format,
					 .sample_regs_user = proc_perf_regs_mask(),
					 .sample_stack_user = 16384,
					 .exclude_kernel = true,
					 .exclude_callchain_kernel = true },
			       .caller = (uintptr_t)__builtin_return_address(0) };
	need_sampling();
	int fd = (int)syscall(SYS_perf_event_open, &taken.attr, 0, -1, -1, 0);
	ATF_REQUIRE_MSG(fd >= 0, "%s", strerror(errno));
	volatile struct perf_event_mmap_page *ring =
		mmap(NULL, RING_SIZE + getpagesize(), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	ATF_REQUIRE(ring != MAP_FAILED);
	while (ring->data_head == 0)
		continue;
	ATF_REQUIRE(ioctl(fd, PERF_EVENT_IOC_DISABLE, 0) == 0);
	ATF_REQUIRE(ioctl(fd, PERF_EVENT_IOC_ID, &taken.id) == 0);

	static uint64_t copy[RING_SIZE / sizeof(uint64_t)];
	taken.record = memcpy(copy, (char *)ring + ring->data_offset, RING_SIZE);
	munmap((void *)ring, RING_SIZE + getpagesize());
	close(fd);
	return taken;
}

static int parse(const struct taken *taken, size_t size, struct proc_perf_sample *sample)
{
	*sample = (struct proc_perf_sample){ .size = sizeof(*sample) };
	return proc_parse_perf_sample(&taken->attr, taken->record, size, sample);
}

#define FOR_A_WALK (PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER)

static void require_walk(struct proc_handle *self, const struct proc_perf_sample *sample,
			 uint64_t caller)
{
	struct proc_addr frames[16];
	struct proc_unwind_options options = { .size = sizeof(options),
					       .regs = &sample->regs,
					       .stack = sample->stack,
					       .stack_size = sample->stack_size,
					       .stack_addr = sample->regs.sp };
	ssize_t left = proc_unwind_opts(self, &options, frames, COUNT(frames), NULL);
	while (left > 0 && frames[left - 1].addr != caller)
		left--;
	ATF_REQUIRE(sample->has_regs && left > 0);
}

TEST(each_field_is_found_whatever_precedes_it)
{
	const uint64_t wanted =
		PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_CALLCHAIN | FOR_A_WALK;
	const uint64_t others[] = {
		PERF_SAMPLE_IDENTIFIER,
		PERF_SAMPLE_ID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR | PERF_SAMPLE_RAW,
		PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD,
		PERF_SAMPLE_ID | PERF_SAMPLE_READ | PERF_SAMPLE_WEIGHT
	};
	const uint64_t formats[] = { PERF_FORMAT_TOTAL_TIME_RUNNING,
				     PERF_FORMAT_GROUP | PERF_FORMAT_ID |
					     PERF_FORMAT_TOTAL_TIME_ENABLED };
	struct proc_handle *self = attach(getpid(), PATTACH_RDONLY);
	for (size_t i = 0; i < COUNT(others) * COUNT(formats); i++) {
		struct taken taken = take_sample(wanted | others[i / 2], formats[i % 2]);
		struct proc_perf_sample sample;
		ATF_REQUIRE_EQ(1, parse(&taken, RING_SIZE, &sample));
		ATF_REQUIRE(sample.pid == getpid() && sample.tid == gettid());
		ATF_REQUIRE(sample.id == taken.id && sample.period == 1000000);
		ATF_REQUIRE((sample.time != 0) ==
			    ((taken.attr.sample_type & PERF_SAMPLE_TIME) != 0));
		ATF_REQUIRE(!sample.in_kernel && sample.kernel_chain_count == 0);
		ATF_REQUIRE(sample.user_chain_count > 0 && sample.user_chain[0] == sample.ip);
		REQUIRE_HEX(sample.ip, sample.regs.pc);
		require_walk(self, &sample, taken.caller);
	}
	proc_free(self);
}

TEST(damaged_records_are_refused)
{
	struct taken taken = take_sample(PERF_SAMPLE_CALLCHAIN | FOR_A_WALK, 0);
	struct perf_event_header *record = taken.record;
	struct proc_perf_sample sample;
	uint16_t size = record->size;
	for (record->size = 0; record->size < size; record->size++)
		ATF_REQUIRE_ERRNO(EINVAL, parse(&taken, size, &sample) == -1);
	ATF_REQUIRE_ERRNO(EINVAL, parse(&taken, size - 1, &sample) == -1);
	ATF_REQUIRE_EQ(1, parse(&taken, size, &sample));

	/* More is said to be filled than there is room for. */
	uint64_t *words = (uint64_t *)record;
	words[size / sizeof(*words) - 1] = size;
	ATF_REQUIRE_ERRNO(EINVAL, parse(&taken, size, &sample) == -1);

	/* The chain's size in bytes would wrap around. */
	words[size / sizeof(*words) - 1] = 0;
	words[1] += UINT64_C(1) << 61;
	ATF_REQUIRE_ERRNO(EINVAL, parse(&taken, size, &sample) == -1);

	record->type = PERF_RECORD_MMAP2;
	ATF_REQUIRE_EQ(0, parse(&taken, size, &sample));
}
