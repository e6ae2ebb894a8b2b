/* SPDX-License-Identifier: BSD-2-Clause */
/* A lookup that has missed before, against one that has hit before. */
#include "bench/bench.h"

#define REPEATS 200000

struct lookup {
	pid_t pid;
	int result;
	uint64_t addr;
	const char *object; /* to ask for a name in it, and not for `addr` */
};

static void repeat(struct proc_handle *handle, const struct lookup *lookup)
{
	char name[64];
	GElf_Sym sym;
	for (int i = 0; i < REPEATS; i++) {
		int result =
			lookup->object != NULL
				? proc_name2sym(handle, lookup->object, "getpid", &sym, NULL)
				: proc_addr2sym(handle, lookup->addr, name, sizeof(name), &sym);
		ENSURE(result == lookup->result, "a lookup gave %d: %s", result, proc_errmsg());
	}
}

static void measure(const void *arg, double *figures)
{
	const struct lookup *lookup = arg;
	struct proc_handle *handle = open_read_only(lookup->pid, 0);
	repeat(handle, lookup);
	double start = now();
	repeat(handle, lookup);
	figures[0] = (now() - start) / REPEATS;
}

static void judge(const char *what, double miss, double hit)
{
	at_most(format("%s (%s), over a hit (%s)", what, show_time(miss), show_time(hit)),
		miss / hit, 4);
}

void bench_misses(void)
{
	struct target puppet = puppet_start("./puppet");
	pid_t pid = puppet.pid;
	uint64_t heap = heap_addr(pid);
	const struct lookup lookups[] = {
		{ pid, 0, target_ask_addr(&puppet, "own getpid"), NULL },
		{ pid, -1, heap, NULL },
		{ pid, -1, target_ask_addr(&puppet, "heap"), NULL },
		{ pid, -1, 0x10000, NULL },
		{ pid, 0, 0, "libc" },
		{ pid, -1, 0, "libabsent" },
	};
	double seconds[COUNT(lookups)];
	heading("A repeated miss");
	in_turn(measure, lookups, sizeof(*lookups), COUNT(lookups), seconds, 1);
	judge("the heap", seconds[1], seconds[0]);
	judge("anonymous memory", seconds[2], seconds[0]);
	judge("an unmapped address", seconds[3], seconds[0]);
	judge("an unknown object", seconds[5], seconds[4]);
	target_stop(&puppet);
}
