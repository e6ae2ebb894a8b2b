/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Reading a ring whose records have odd sizes. The ring is our own, as a kernel that writes such
 * records also logs a warning about them.
 */
#include "sampling/session.h"
#include "trace/sampling/perf_ring.h"

#define RING_SIZE 256

TEST(records_of_any_size_come_whole_and_aligned)
{
	static uint64_t words[RING_SIZE / sizeof(uint64_t)];
	static uint64_t spare[MAX_RECORD_SIZE / sizeof(uint64_t)];
	unsigned char *data = (unsigned char *)words;
	struct perf_event_mmap_page control = { 0 };
	struct perf_ring ring = { .control = &control, .data = data, .size = RING_SIZE };

	for (unsigned number = 0; number < 5000; number++) {
		const struct perf_event_header header = { .type = number,
							  .size = 16 + number % 41 };
		const uint64_t word = ~(uint64_t)number;
		unsigned char written[64];
		memset(written, (int)number, sizeof(written));
		memcpy(mempcpy(written, &header, sizeof(header)), &word, sizeof(word));
		for (size_t i = 0; i < header.size; i++)
			data[control.data_head++ % RING_SIZE] = written[i];

		ATF_REQUIRE(perf_ring_refresh(&ring));
		ATF_REQUIRE_EQ(number, perf_ring_header(&ring).type);
		ATF_REQUIRE_EQ(word, perf_ring_peek(&ring, 1));
		const void *record = perf_ring_next(&ring, spare);
		ATF_REQUIRE_EQ(0, (uintptr_t)record % sizeof(uint64_t));
		ATF_REQUIRE_EQ(0, memcmp(record, written, header.size));
		perf_ring_release(&ring);
		ATF_REQUIRE_EQ(control.data_head, control.data_tail);
	}
}
