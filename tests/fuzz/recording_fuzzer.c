/* SPDX-License-Identifier: BSD-2-Clause */
/* The kernel's records of changes, one after another, and the history that they make. */
#include <linux/perf_event.h>

#include "fuzz/fuzz.h"
#include "target/recorded/perf_record.h"

/* What was just mapped must be there, unless a change of the same time has followed. */
static void ask(struct proc_recording *recording, const struct proc_change *change, bool is_newest)
{
	struct proc_handle *handle = proc_recording_at(recording, change->pid, change->time);
	if (handle == NULL) {
		REQUIRE(change->kind != PROC_CHANGE_MMAP || !is_newest);
		return;
	}
	struct proc_mapping mapping = { .size = sizeof(mapping) };
	if (change->kind == PROC_CHANGE_MMAP && is_newest) {
		REQUIRE(proc_get_mapping(handle, change->addr, &mapping) == 0);
		REQUIRE(mapping.flags == change->flags &&
			change->addr - mapping.addr < mapping.length);
	}
	struct proc_location found;
	REQUIRE(proc_symbolize(handle, &(struct proc_addr){ change->addr, false }, 1, &found,
			       sizeof(found)) == 0);
	fuzz_touch(found.object != NULL ? found.object->path : NULL);
	REQUIRE(proc_threads(handle, NULL, 0) >= 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	/* No path of the input may lead anywhere, and no pid of it to a process. */
	struct proc_options files = { .size = sizeof(files), .sysroot = "/dev/null" };
	struct proc_recording_options options = { sizeof(options), PROC_RECORDING_ELSEWHERE,
						  &files };
	struct proc_recording *recording = proc_recording_create(&options);
	REQUIRE(recording != NULL);

	const struct perf_event_attr attr = {
		.sample_type = PERF_SAMPLE_TIME, .sample_id_all = 1, .mmap = 1, .build_id = 1
	};
	uint64_t newest = 0;
	struct proc_change change;
	for (int found; (found = perf_record_parse(&attr, data, size, &change)) >= 0;) {
		struct perf_event_header header;
		memcpy(&header, data, sizeof(header));
		if (found > 0 && proc_recording_add_perf(recording, &attr, data, size) > 0) {
			ask(recording, &change, change.time >= newest);
			newest = MAX(newest, change.time);
		} else if (found == 0) {
			REQUIRE(proc_recording_forget(recording, header.misc) == 0);
			newest = MAX(newest, header.misc);
		}
		data += header.size;
		size -= header.size;
	}
	proc_recording_destroy(recording);
	return 0;
}
