/* SPDX-License-Identifier: BSD-2-Clause */
#include "trace/kernel/listed_uprobes.h"

#include <limits.h>

#include "base/macros.h"
#include "trace/kernel/bpf.h"

#define MAX_LINKS 100000

/* What follows is the part of `struct bpf_link_info` that headers before Linux 6.8 lack. */
#define LINK_PERF_EVENT	  7
#define LINK_UPROBE_MULTI 12
#define PERF_UPROBE	  1
#define PERF_URETPROBE	  2

struct link_info {
	uint32_t type;
	uint32_t id;
	uint32_t program;
	union {
		struct {
			uint64_t path;
			uint64_t file_offsets;
			uint64_t unused[2];
			uint32_t path_size;
			uint32_t count;
			uint32_t flags;
			uint32_t pid;
		} multi;
		struct {
			uint32_t type;
			uint64_t path;
			uint32_t path_size;
			uint32_t file_offset;
		} perf;
	};
};

static bool any_of_multi(int link, uint32_t count, uprobe_test *test, void *arg)
{
	char path[PATH_MAX];
	struct stat file;
	AUTO_FREE uint64_t *file_offsets = calloc(count, sizeof(*file_offsets));
	struct link_info info = { .multi = { (uintptr_t)path, (uintptr_t)file_offsets,
					     .path_size = sizeof(path), .count = count } };
	if (file_offsets == NULL || !describe_link(link, &info, sizeof(info)) ||
	    stat(path, &file) < 0)
		return false;
	for (uint32_t i = 0; i < count; i++)
		if (test(arg, &file, file_offsets[i]))
			return true;
	return false;
}

static bool test_perf_event(int link, uprobe_test *test, void *arg)
{
	char path[PATH_MAX];
	struct stat file;
	struct link_info info = { .multi = { 0 } };
	info.perf.path = (uintptr_t)path;
	info.perf.path_size = sizeof(path);
	return describe_link(link, &info, sizeof(info)) && stat(path, &file) == 0 &&
	       test(arg, &file, info.perf.file_offset);
}

static bool any_of_link(uint32_t id, uprobe_test *test, void *arg)
{
	AUTO_CLOSE int link = open_link(id);
	struct link_info info = { .multi = { 0 } };
	if (link < 0 || !describe_link(link, &info, sizeof(info)))
		return false;
	if (info.type == LINK_UPROBE_MULTI)
		return info.multi.pid != 0 && any_of_multi(link, info.multi.count, test, arg);
	return info.type == LINK_PERF_EVENT &&
	       (info.perf.type == PERF_UPROBE || info.perf.type == PERF_URETPROBE) &&
	       test_perf_event(link, test, arg);
}

bool any_listed_uprobe(uprobe_test *test, void *arg)
{
	uint32_t id = next_link_id(0);
	for (size_t seen = 0; id != 0 && seen < MAX_LINKS; id = next_link_id(id), seen++)
		if (any_of_link(id, test, arg))
			return true;
	return false;
}
