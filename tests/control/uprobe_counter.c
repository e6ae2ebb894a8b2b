/* SPDX-License-Identifier: BSD-2-Clause */
#include "control/uprobe_counter.h"

#include <linux/perf_event.h>
#include <sys/resource.h>
#include <sys/syscall.h>

/* A large machine needs more descriptors than the usual soft limit allows. */
static void allow_all_descriptors(void)
{
	struct rlimit limit;
	REQUIRE_OK(getrlimit(RLIMIT_NOFILE, &limit));
	limit.rlim_cur = limit.rlim_max;
	REQUIRE_OK(setrlimit(RLIMIT_NOFILE, &limit));
}

static uint32_t uprobe_type(void)
{
	char line[16];
	FILE *file = fopen("/sys/bus/event_source/devices/uprobe/type", "re");
	ATF_REQUIRE_MSG(file != NULL && fgets(line, sizeof(line), file) != NULL, "no uprobes");
	fclose(file);
	return (uint32_t)strtoul(line, NULL, 10);
}

struct uprobe_counter uprobe_counter_place(struct proc_handle *handle, uint64_t addr)
{
	char path[PATH_MAX];
	struct proc_mapping mapping = { .size = sizeof(mapping) };
	REQUIRE_OK(proc_get_mapping(handle, addr, &mapping));
	REQUIRE_OK(proc_mapping_path(handle, addr, path, sizeof(path)));
	struct perf_event_attr event = {
		.size = sizeof(event),
		.type = uprobe_type(),
		.uprobe_path = (uintptr_t)path,
		.probe_offset = mapping.file_offset + (addr - mapping.addr),
	};

	allow_all_descriptors();
	struct uprobe_counter counter = { .count = 0 };
	for (int cpu = 0; cpu < sysconf(_SC_NPROCESSORS_CONF); cpu++) {
		int fd = (int)syscall(SYS_perf_event_open, &event, -1, cpu, -1,
				      PERF_FLAG_FD_CLOEXEC);
		if (fd < 0 && errno == ENODEV) /* that processor is offline */
			continue;
		ATF_REQUIRE_MSG(fd >= 0, "no uprobe at %#" PRIx64 ": %s", addr, strerror(errno));
		ATF_REQUIRE(counter.count < COUNT(counter.fds));
		counter.fds[counter.count++] = fd;
	}
	return counter;
}

uint64_t uprobe_counter_read(const struct uprobe_counter *counter)
{
	uint64_t total = 0;
	for (size_t i = 0; i < counter->count; i++) {
		uint64_t hits;
		ATF_REQUIRE(read(counter->fds[i], &hits, sizeof(hits)) == sizeof(hits));
		total += hits;
	}
	return total;
}

void uprobe_counter_remove(struct uprobe_counter *counter)
{
	while (counter->count > 0)
		close(counter->fds[--counter->count]);
}
