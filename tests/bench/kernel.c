/* SPDX-License-Identifier: BSD-2-Clause */
/* The kernel's names: opening them against reading /proc/kallsyms, and a warm lookup. */
#include <fcntl.h>

#include "bench/bench.h"

#define LOOKUPS 1000000

enum way {
	ONLY_READ,
	OPEN,
	OPEN_LAZILY,
	WAYS
};

static uint64_t schedule_addr;

static void read_kallsyms(void)
{
	static char buffer[1 << 17];
	int fd = open("/proc/kallsyms", O_RDONLY);
	ENSURE(fd >= 0, "cannot open /proc/kallsyms");
	while (read(fd, buffer, sizeof(buffer)) > 0)
		continue;
	close(fd);
}

static struct proc_handle *open_and_ask(int flags)
{
	const struct proc_options options = { .size = sizeof(options), .flags = flags };
	struct proc_handle *handle = proc_open_kernel(NULL, &options);
	char name[64];
	ENSURE(handle != NULL &&
		       proc_addr2sym(handle, schedule_addr, name, sizeof(name), NULL) == 0,
	       "%s", proc_errmsg());
	ENSURE(strcmp(name, "schedule") == 0, "schedule is named %s", name);
	return handle;
}

static void measure(const void *arg, double *figures)
{
	enum way way = *(const enum way *)arg;
	double start = now();
	if (way == ONLY_READ)
		read_kallsyms();
	else
		open_and_ask(way == OPEN_LAZILY ? PATTACH_LAZY : 0);
	figures[0] = now() - start;
}

static double time_lookup(struct proc_handle *handle)
{
	char name[64];
	uint64_t state = 1;
	double start = now();
	for (size_t i = 0; i < LOOKUPS; i++)
		proc_addr2sym(handle, schedule_addr - next_random(&state) % (4 << 20), name,
			      sizeof(name), NULL);
	return (now() - start) / LOOKUPS;
}

void bench_kernel(void)
{
	heading(format("The kernel's names, %s symbols", sh("cat /proc/kallsyms | wc -l")));
	schedule_addr = strtoull(sh("grep -m1 ' T schedule$' /proc/kallsyms"), NULL, 16);
	if (schedule_addr == 0) {
		show("the kernel hides its addresses from this user", "not run");
		return;
	}
	const enum way ways[WAYS] = { ONLY_READ, OPEN, OPEN_LAZILY };
	double seconds[WAYS];
	in_turn(measure, ways, sizeof(*ways), WAYS, seconds, 1);
	show("reading /proc/kallsyms", show_time(seconds[ONLY_READ]));
	show("proc_open_kernel, to the first answer", show_time(seconds[OPEN]));
	show("the same with PATTACH_LAZY", show_time(seconds[OPEN_LAZILY]));
	at_most("opening over reading", seconds[OPEN] / seconds[ONLY_READ], 1.5);

	double before = private_memory();
	struct proc_handle *handle = open_and_ask(0);
	show("a warm lookup", show_time(time_lookup(handle)));
	show("the handle's memory", show_bytes(private_memory() - before));
	proc_free(handle);
}
