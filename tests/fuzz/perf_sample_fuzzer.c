/* SPDX-License-Identifier: BSD-2-Clause */
/* The parser of perf's samples. An input is four words that describe an event, and a record. */
#include <linux/perf_event.h>

#include "fuzz/fuzz.h"

static bool lies_within(const void *part, size_t size, const struct perf_event_header *record)
{
	return size == 0 || fits((uintptr_t)part - (uintptr_t)record, size, record->size);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	uint64_t event[4];
	if (size <= sizeof(event))
		return 0;
	memcpy(event, data, sizeof(event));
	const struct perf_event_attr attr = { .size = sizeof(attr),
					      .sample_type = event[0],
					      .read_format = event[1],
					      .branch_sample_type = event[2],
					      .sample_regs_user = event[3] };
	size -= sizeof(event);
	AUTO_FREE void *record = malloc(size);
	REQUIRE(record != NULL);
	memcpy(record, data + sizeof(event), size);

	struct proc_perf_sample sample = { .size = sizeof(sample) };
	int result = proc_parse_perf_sample(&attr, record, size, &sample);
	REQUIRE(result >= 0 || errno == EINVAL || errno == ENOTSUP);
	REQUIRE(lies_within(sample.stack, sample.stack_size, record));
	REQUIRE(lies_within(sample.kernel_chain, sample.kernel_chain_count * sizeof(uint64_t),
			    record));
	REQUIRE(lies_within(sample.user_chain, sample.user_chain_count * sizeof(uint64_t), record));
	return 0;
}
