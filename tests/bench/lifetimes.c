/* SPDX-License-Identifier: BSD-2-Clause */
/* The memory of a client that watches processes and libraries come and go, and names each. */
#include <sys/wait.h>

#include "bench/bench.h"
#include "support/perf_events.h"

#define LIFETIMES    100000
#define FORGET_EVERY 100
#define FORKS	     100000
#define PAGE	     UINT64_C(0x1000)

/* The name of a library's function, and its build ID. Each copy gets another number. */
#define FUNCTION "numbered_000000"

/* The figures are the memory after so many of the lifetimes. */
enum {
	TENTH,
	ALL,
	FIGURES
};

static struct perf_events events;

static struct proc_recording *create_recording(void)
{
	struct proc_recording_options options = { sizeof(options), PROC_RECORDING_MONOTONIC, NULL };
	struct proc_recording *recording = proc_recording_create(&options);
	ENSURE(recording != NULL, "%s", proc_errmsg());
	return recording;
}

static struct proc_recording *record(pid_t pid)
{
	struct proc_recording *recording = create_recording();
	uint64_t start = monotonic_time();
	perf_events_open(&events, pid, WITH_BUILD_IDS);
	ENSURE(proc_recording_add_process(recording, pid, start) == 0, "%s", proc_errmsg());
	return recording;
}

static void require_name(struct proc_handle *handle, uint64_t addr, const char *name)
{
	struct proc_location found;
	ENSURE(handle != NULL && proc_symbolize(handle, &(struct proc_addr){ addr, false }, 1,
						&found, sizeof(found)) == 0,
	       "%s", proc_errmsg());
	ENSURE(found.name != NULL && strcmp(found.name, name) == 0, "%s is not at %#" PRIx64, name,
	       addr);
}

struct report {
	pid_t pid;
	uint64_t time;
	uint64_t addr;
};

/* The helpers of commands.h keep their strings, which would count. */
static struct report next_lifetime(struct target *target)
{
	char line[128];
	fputs("next\n", target->input);
	fflush(target->input);
	ENSURE(fgets(line, sizeof(line), target->output) != NULL, "the target has ended");
	char *rest = line;
	struct report report = { .pid = (pid_t)strtol(rest, &rest, 16) };
	report.time = strtoull(rest, &rest, 16);
	report.addr = strtoull(rest, &rest, 16);
	return report;
}

static void judge_memory(const char *what, const double memory[FIGURES])
{
	show(format("Memory after 10,000 %s", what), show_bytes(memory[TENTH]));
	show(format("Memory after 100,000 %s", what), show_bytes(memory[ALL]));
	at_most("The second, over the first", memory[ALL] / memory[TENTH], 1.1);
}

static void watch_processes(const void *arg, double *memory)
{
	(void)arg;
	struct target target = puppet_start("./lifetimes processes");
	struct proc_recording *recording = record(target.pid);
	for (unsigned count = 1; count <= LIFETIMES; count++) {
		struct report child = next_lifetime(&target);
		perf_events_feed(&events, recording);
		require_name(proc_recording_at(recording, child.pid, child.time), child.addr,
			     "main");
		if (count % FORGET_EVERY == 0)
			proc_recording_forget(recording, child.time);
		if (count == LIFETIMES / 10)
			memory[TENTH] = private_memory();
	}
	memory[ALL] = private_memory();
	target_stop(&target);
	proc_recording_destroy(recording);
}

/* Watches with a recording and with a live handle at once. */
static void watch_libraries(const void *arg, double *memory)
{
	(void)arg;
	struct target target = puppet_start("./lifetimes libraries");
	struct proc_recording *recording = record(target.pid);
	struct proc_handle *live = open_read_only(target.pid, 0);
	for (unsigned count = 1; count <= LIFETIMES; count++) {
		char name[32];
		snprintf(name, sizeof(name), "numbered_%06u", count);
		struct report load = next_lifetime(&target);
		perf_events_feed(&events, recording);
		require_name(proc_recording_at(recording, load.pid, load.time), load.addr, name);
		proc_updatesyms(live);
		require_name(live, load.addr, name);
		if (count % FORGET_EVERY == 0) {
			proc_recording_forget(recording, load.time);
			proc_release_borrowed(live);
		}
		if (count == LIFETIMES / 10)
			memory[TENTH] = private_memory();
	}
	memory[ALL] = private_memory();
	fclose(target.input);
	waitpid(target.pid, NULL, 0);
	proc_free(live);
	proc_recording_destroy(recording);
}

static void add(struct proc_recording *recording, struct proc_change change)
{
	change.size = sizeof(change);
	ENSURE(proc_recording_add(recording, &change) == 0, "%s", proc_errmsg());
}

/* Gives the time and the memory of one fork, with a question about the child. */
static void measure_forks(const void *arg, double *figures)
{
	struct proc_recording *recording = create_recording();
	for (uint64_t i = 1; i <= *(const uint64_t *)arg; i++)
		add(recording, (struct proc_change){ .pid = 1,
						     .name = "/absent.so",
						     .addr = 2 * i * PAGE,
						     .length = PAGE,
						     .flags = MA_READ | MA_EXEC | MA_COW });
	ENSURE(proc_recording_at(recording, 1, 0) != NULL, "%s", proc_errmsg());

	double memory = private_memory();
	double start = now();
	for (pid_t child = 2; child < 2 + FORKS; child++) {
		add(recording, (struct proc_change){
				       .kind = PROC_CHANGE_FORK, .pid = child, .parent_pid = 1 });
		ENSURE(proc_recording_at(recording, child, 0) != NULL, "%s", proc_errmsg());
	}
	figures[0] = (now() - start) / FORKS;
	figures[1] = (private_memory() - memory) / FORKS;
}

static void compare_forks(void)
{
	static const uint64_t mapping_counts[] = { 10, 10000 };
	double figures[2][2];
	in_turn(measure_forks, mapping_counts, sizeof(uint64_t), 2, &figures[0][0], 2);
	show("A recorded fork and the child's handle, with 10 mappings", show_time(figures[0][0]));
	show("Their memory", show_bytes(figures[0][1]));
	at_most("The time with 10,000 mappings, over that", figures[1][0] / figures[0][0], 1.5);
	at_most("The memory with 10,000 mappings, over that", figures[1][1] / figures[0][1], 1.1);
}

void bench_lifetimes(void)
{
	heading("A long-lived client");
	sh("cc -O2 -D_GNU_SOURCE -o lifetimes \"$FIXTURES/bench/lifetimes.c\" && echo "
	   "'void " FUNCTION "(void) {}' | cc -xc -shared -fPIC -Wl,--build-id=0x$(printf " FUNCTION
	   " | od -An "
	   "-tx1 | tr -d ' ') -o libnumbered.so -");
	compare_forks();

	double processes[FIGURES];
	double libraries[FIGURES];
	struct measurement other = measurement_start(watch_processes, NULL, processes, FIGURES);
	isolated(watch_libraries, NULL, libraries, FIGURES);
	measurement_finish(other);
	judge_memory("processes", processes);
	judge_memory("different libraries", libraries);
}
