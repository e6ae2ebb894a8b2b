/* SPDX-License-Identifier: BSD-2-Clause */
/* Many objects, many mappings, many handles and many changes, each against a tenth as many. */
#include <sys/resource.h>

#include "bench/bench.h"

#define FUNCTION "make_mappings"

/* A process, or as many of them as `size`, and an address in each part. */
struct load {
	size_t size;
	struct target *targets;
	uint64_t *addrs;
};

static struct load load_create(size_t size)
{
	struct load load = { size, calloc(size, sizeof(struct target)),
			     calloc(size, sizeof(uint64_t)) };
	ENSURE(load.targets != NULL && load.addrs != NULL, "out of memory");
	return load;
}

static void load_destroy(struct load *load)
{
	for (size_t i = 0; i < load->size && load->targets[i].pid != 0; i++)
		target_stop(&load->targets[i]);
	free(load->targets);
	free(load->addrs);
}

static void limit_descriptors(rlim_t count)
{
	struct rlimit limit;
	getrlimit(RLIMIT_NOFILE, &limit);
	limit.rlim_cur = count;
	ENSURE(setrlimit(RLIMIT_NOFILE, &limit) == 0, "cannot have %ju descriptors: %m",
	       (uintmax_t)count);
}

static void check_name(struct proc_handle *handle, uint64_t addr, const char *expected)
{
	char name[64];
	GElf_Sym sym;
	ENSURE(proc_addr2sym(handle, addr, name, sizeof(name), &sym) == 0, "%s", proc_errmsg());
	ENSURE(strcmp(name, expected) == 0 && sym.st_value == addr, "%s is not %s", name, expected);
}

static uint64_t load_copy(struct target *target, size_t number)
{
	target_ask_addr(target, "dlopen copies/%zu.so", number);
	return target_ask_addr(target, "dlsym " FUNCTION);
}

/* Runs a measurement on a tenth of a load, and on all of it. */
static void compare(struct load (*start)(size_t), void (*measure)(const void *, double *),
		    size_t size, double tenth[2], double full[2])
{
	struct load loads[] = { start(size / 10), start(size) };
	double figures[2][2];
	in_turn(measure, loads, sizeof(*loads), COUNT(loads), figures[0], 2);
	memcpy(tenth, figures[0], sizeof(figures[0]));
	memcpy(full, figures[1], sizeof(figures[1]));
	load_destroy(&loads[0]);
	load_destroy(&loads[1]);
}

static struct load start_objects(size_t count)
{
	struct load load = load_create(count);
	load.targets[0] = puppet_start("./puppet");
	for (size_t i = 0; i < count; i++)
		load.addrs[i] = load_copy(&load.targets[0], i);
	return load;
}

static void measure_objects(const void *arg, double *figures)
{
	const struct load *load = arg;
	limit_descriptors(256);
	double start = now();
	struct proc_handle *handle = open_read_only(load->targets[0].pid, 0);
	for (size_t i = 0; i < load->size; i++)
		check_name(handle, load->addrs[i], FUNCTION);
	figures[0] = now() - start;
}

static struct load start_mappings(size_t count)
{
	struct load load = load_create(2);
	load.targets[0] = puppet_start(format("env MAPPINGS=%zu ./puppet", count));
	load.addrs[0] = load_copy(&load.targets[0], 0);
	load.addrs[1] = target_ask_addr(&load.targets[0], "call %" PRIx64, load.addrs[0]);
	return load;
}

static void measure_mappings(const void *arg, double *figures)
{
	enum {
		MISSES = 2000
	};
	const struct load *load = arg;
	double start = now();
	struct proc_handle *handle = open_read_only(load->targets[0].pid, 0);
	check_name(handle, load->addrs[0], FUNCTION);
	figures[0] = now() - start;

	start = now();
	for (uint64_t i = 0; i < MISSES; i++) {
		GElf_Sym sym;
		uint64_t addr = i % 2 == 0 ? i : load->addrs[1] + i * 4096;
		ENSURE(proc_addr2sym(handle, addr, NULL, 0, &sym) == -1, "%#" PRIx64 " has a name",
		       addr);
	}
	figures[1] = (now() - start) / MISSES;
}

static struct load start_processes(size_t count)
{
	struct load load = load_create(count);
	for (size_t i = 0; i < count; i++) {
		load.targets[i] = puppet_start("./puppet");
		load.addrs[i] = target_ask_addr(&load.targets[i], "own getpid");
	}
	return load;
}

static void measure_handles(const void *arg, double *figures)
{
	const struct load *load = arg;
	check_name(open_read_only(load->targets[0].pid, 0), load->addrs[0], "getpid");

	double before = private_memory();
	double start = now();
	for (size_t i = 0; i < load->size; i++)
		check_name(open_read_only(load->targets[i].pid, 0), load->addrs[i], "getpid");
	figures[0] = now() - start;
	figures[1] = (private_memory() - before) / (double)load->size;
}

static struct load start_changes(size_t count)
{
	struct load load = load_create(count);
	load.targets[0] = puppet_start("./puppet");
	return load;
}

/* Not through target_ask(), whose strings would count as the library's memory. */
static void measure_changes(const void *arg, double *figures)
{
	const struct load *load = arg;
	struct target *target = &load->targets[0];
	struct proc_handle *handle = open_read_only(target->pid, 0);
	double before = private_memory();
	double start = now();
	for (size_t i = 0; i < load->size; i++) {
		char answers[3][32];
		fprintf(target->input, "dlopen copies/%zu.so\ndlsym " FUNCTION "\n", i % 1000);
		fflush(target->input);
		ENSURE(fgets(answers[0], 32, target->output) &&
			       fgets(answers[1], 32, target->output),
		       "no answer");
		proc_updatesyms(handle);
		check_name(handle, strtoull(answers[1], NULL, 16), FUNCTION);

		fputs("dlclose\n", target->input);
		fflush(target->input);
		ENSURE(fgets(answers[2], 32, target->output), "no answer");
		proc_updatesyms(handle);
	}
	figures[0] = now() - start;
	figures[1] = private_memory() - before;
}

static size_t mappings_allowed(size_t wanted)
{
	size_t limit = strtoul(sh("cat /proc/sys/vm/max_map_count"), NULL, 10) - 1000;
	if (limit < wanted)
		printf("\nvm.max_map_count allows fewer than %zu mappings; raise it for the full "
		       "size\n",
		       wanted);
	return limit < wanted ? limit : wanted;
}

void bench_scale(void)
{
	sh("test -e copies/4999.so || { mkdir -p copies && "
	   "cc -O2 -shared -fPIC -o copies/0.so \"$FIXTURES/bench/mappings.c\" && "
	   "for i in $(seq 4999); do cp copies/0.so copies/$i.so; done; }");
	double tenth[2];
	double full[2];

	heading("5,000 objects, with 256 descriptors");
	compare(start_objects, measure_objects, 5000, tenth, full);
	linear(format("attach and a lookup in each (%s)", show_time(full[0])), full[0], tenth[0]);

	size_t mappings = mappings_allowed(100000);
	heading(format("%zu mappings", mappings));
	compare(start_mappings, measure_mappings, mappings, tenth, full);
	linear(format("first answer (%s)", show_time(full[0])), full[0], tenth[0]);
	show("a miss", show_time(full[1]));

	heading("1,000 handles on 1,000 processes");
	limit_descriptors(4096);
	compare(start_processes, measure_handles, 1000, tenth, full);
	linear(format("attach and a lookup in each (%s)", show_time(full[0])), full[0], tenth[0]);
	at_most("KiB a handle", full[1] / 1024, 32);

	heading("10,000 rounds of dlopen and dlclose, over 1,000 files");
	compare(start_changes, measure_changes, 10000, tenth, full);
	linear(format("time (%s)", show_time(full[0])), full[0], tenth[0]);
	at_most(format("memory (%s), over that of a tenth", show_bytes(full[1])),
		full[1] / tenth[1], 1.1);
}
