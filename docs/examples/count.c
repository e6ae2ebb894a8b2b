/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Counts the calls that one thread makes, with the kernel's uprobes, until a line or the end of
 * input comes. It needs root.
 *
 *	cc -o count count.c -lproc
 *	./count PID 'libc:*alloc'
 */
#include <err.h>
#include <inttypes.h>
#include <libproc_ext.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

static struct {
	char label[128];
	int fd;
} counters[1000];
static size_t used;

static uint32_t uprobe_type(void)
{
	char line[16];
	FILE *file = fopen("/sys/bus/event_source/devices/uprobe/type", "re");
	if (file == NULL || fgets(line, sizeof(line), file) == NULL)
		err(1, "this kernel has no uprobes");
	fclose(file);
	return (uint32_t)strtoul(line, NULL, 10);
}

static int add_counter(void *handle, const struct proc_site *site)
{
	if (site->path == NULL || site->file_offset == PROC_UNKNOWN) {
		warnx("%s has no known place in a file", site->demangled);
		return 0;
	}
	if (used == sizeof(counters) / sizeof(*counters))
		errx(1, "too many sites");

	/* The kernel raises a USDT semaphore itself, given its offset in the upper half. */
	struct perf_event_attr event = {
		.size = sizeof(event),
		.type = uprobe_type(),
		.config = site->semaphore_file_offset << 32,
		.uprobe_path = (uintptr_t)site->path,
		.probe_offset = site->file_offset,
	};
	int fd = (int)syscall(SYS_perf_event_open, &event, proc_getpid(handle), -1, -1, 0);
	if (fd < 0)
		err(1, "cannot probe %s", site->demangled);

	counters[used].fd = fd;
	snprintf(counters[used++].label, sizeof(counters->label), "%s`%s", site->object->name,
		 site->demangled);
	return 0;
}

int main(int argc, char **argv)
{
	if (argc != 3)
		errx(2, "usage: count PID PROBE");

	struct proc_options options = { .size = sizeof(options), .flags = PATTACH_RDONLY };
	struct proc_handle *handle = proc_open_pid((pid_t)strtol(argv[1], NULL, 10), &options);
	if (handle == NULL || proc_resolve(handle, argv[2], NULL, add_counter, handle) != 0)
		errx(1, "%s", proc_errmsg());
	proc_free(handle);

	printf("counting at %zu sites\n", used);
	fflush(stdout);
	getchar();

	for (size_t i = 0; i < used; i++) {
		uint64_t calls;
		if (read(counters[i].fd, &calls, sizeof(calls)) != sizeof(calls))
			err(1, "cannot read a counter");
		printf("%" PRIu64 " %s\n", calls, counters[i].label);
	}
	return 0;
}
