/* SPDX-License-Identifier: BSD-2-Clause */
/* What a miss costs, in system calls, and that it still finds what has come since the last one. */
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>

#include "environments/deployments.h"
#include "support/forks.h"

#define ROUNDS 200
#define PAGE   UINT64_C(4096)

/* Defines two cases with one body: on this kernel, and as on one without PROCMAP_QUERY. */
#define KERNELS_TEST(name)                                                                         \
	static void name##_body(void);                                                             \
	TEST(name)                                                                                 \
	{                                                                                          \
		name##_body();                                                                     \
	}                                                                                          \
	TEST(name##_before_linux_6_11)                                                             \
	{                                                                                          \
		host_refuse_maps_query();                                                          \
		name##_body();                                                                     \
	}                                                                                          \
	static void name##_body(void)

/*
 * The library's monotonic clock. It makes no system call, and once it is stopped, only a test moves
 * it. So no count depends on the machine's speed.
 */
static _Atomic uint64_t set_time = 1000000000;
static _Atomic uint64_t step = 100000;

int clock_gettime(clockid_t clock, struct timespec *now)
{
	if (clock != CLOCK_MONOTONIC)
		return (int)syscall(SYS_clock_gettime, clock, now);
	uint64_t time = atomic_fetch_add(&set_time, step);
	*now = (struct timespec){ (time_t)(time / 1000000000), (long)(time % 1000000000) };
	return 0;
}

static void stop_the_clock(void)
{
	step = 0;
}

/* The least time that the library may take a dlopen() to need. */
static void let_a_moment_pass(void)
{
	set_time += 5000;
}

struct miss {
	const char *label;
	void (*ask)(struct proc_handle *handle, uint64_t addr);
	struct proc_handle *handle;
	uint64_t addr;
	bool pauses;
};

static void ask_symbol(struct proc_handle *handle, uint64_t addr)
{
	CHILD_REQUIRE(proc_addr2sym(handle, addr, NULL, 0, NULL) == -1 && errno == ENOENT);
}

static void ask_location(struct proc_handle *handle, uint64_t addr)
{
	CHILD_REQUIRE(location_of(handle, addr).reason == PROC_UNMAPPED);
}

static void ask_source(struct proc_handle *handle, uint64_t addr)
{
	CHILD_REQUIRE(proc_addr2source(handle, (struct proc_addr){ .addr = addr }, NULL, 0,
				       sizeof(struct proc_source)) == 0);
}

static void ask_map(struct proc_handle *handle, uint64_t addr)
{
	const prmap_t *map = proc_addr2map(handle, addr);
	CHILD_REQUIRE(map == NULL || map->pr_mapname[0] == '\0');
}

static void ask_path(struct proc_handle *handle, uint64_t addr)
{
	char path[8] = "";
	proc_objname(handle, addr, path, sizeof(path));
	CHILD_REQUIRE(path[0] == '\0');
}

static void ask_object(struct proc_handle *handle, uint64_t addr)
{
	(void)addr;
	CHILD_REQUIRE(proc_name2sym(handle, "libabsent", "f", NULL, NULL) == -1 && errno == ENOENT);
}

static void repeat(const void *arg)
{
	const struct miss *miss = arg;
	for (unsigned round = 0; round < ROUNDS; round++) {
		if (miss->pauses)
			let_a_moment_pass();
		miss->ask(miss->handle, miss->addr);
	}
}

static unsigned count_when_repeated(struct miss miss, bool pauses)
{
	miss.pauses = true;
	repeat(&miss);
	miss.pauses = pauses;
	return count_system_calls(repeat, &miss);
}

static const struct miss by_address[] = {
	{ .label = "proc_addr2sym", .ask = ask_symbol },
	{ .label = "proc_symbolize", .ask = ask_location },
	{ .label = "proc_addr2source", .ask = ask_source },
	{ .label = "proc_addr2map", .ask = ask_map },
	{ .label = "proc_objname", .ask = ask_path },
};

static void require_cheap_misses(int flags)
{
	puppet_build("gcc");
	struct target puppet = puppet_start("./puppet");
	uint64_t block = target_ask_addr(&puppet, "heap");
	const uint64_t known[] = { heap_addr(puppet.pid), maps_start(puppet.pid, "[stack]") };
	stop_the_clock();
	struct proc_handle *handle = attach(puppet.pid, flags);

	for (size_t i = 0; i < COUNT(by_address); i++) {
		struct miss miss = by_address[i];
		miss.handle = handle;
		for (size_t j = 0; j < COUNT(known); j++) {
			miss.addr = known[j];
			REQUIRE_AT_MOST(0, count_when_repeated(miss, true), miss.label);
		}
		miss.addr = block;
		REQUIRE_AT_MOST(ROUNDS, count_when_repeated(miss, true), miss.label);
		REQUIRE_AT_MOST(0, count_when_repeated(miss, false), miss.label);

		miss.addr = 0x10000;
		REQUIRE_AT_MOST(ROUNDS, count_when_repeated(miss, true), miss.label);
		if (miss.ask != ask_map && miss.ask != ask_path)
			REQUIRE_AT_MOST(0, count_when_repeated(miss, false), miss.label);
	}
	const struct miss by_name = { .label = "proc_name2sym",
				      .ask = ask_object,
				      .handle = handle };
	REQUIRE_AT_MOST(ROUNDS, count_when_repeated(by_name, true), by_name.label);
	REQUIRE_AT_MOST(0, count_when_repeated(by_name, false), by_name.label);
	proc_free(handle);
	target_stop(&puppet);
}

KERNELS_TEST(repeated_miss_takes_one_system_call_at_most)
{
	require_cheap_misses(PATTACH_RDONLY);
}

KERNELS_TEST(repeated_miss_on_a_controlling_handle_takes_no_more)
{
	require_cheap_misses(0);
}

static struct proc_addr batch[4000];

static void ask_batch(const void *handle)
{
	static struct proc_location places[COUNT(batch)];
	CHILD_REQUIRE(proc_symbolize((struct proc_handle *)handle, batch, COUNT(batch), places,
				     sizeof(*places)) == 0);
	for (size_t i = 0; i + 1 < COUNT(batch); i++)
		CHILD_REQUIRE(places[i].reason == PROC_UNMAPPED);
	CHILD_REQUIRE(strcmp(places[COUNT(batch) - 1].name, "alpha_hidden") == 0);
}

/* The clock runs, and the process never stops changing. */
KERNELS_TEST(batch_looks_again_once)
{
	sample_build("alpha", "gcc");
	sample_build("one", "gcc");
	sample_build("two", "gcc");
	struct target puppet = trickster_start();
	uint64_t block = trick(&puppet, "make_mappings", "400");
	uint64_t code = trick(&puppet, "make_code", "");
	struct proc_handle *handle = attach(puppet.pid, PATTACH_RDONLY);
	batch[COUNT(batch) - 1].addr = sample_load(&puppet, "alpha", NULL).hidden;
	for (size_t i = 0; i + 1 < COUNT(batch); i++) {
		const uint64_t kinds[] = { 0x10000 + i * PAGE, block + i % 400 * PAGE, code + i };
		batch[i].addr = kinds[i % COUNT(kinds)];
	}
	trick(&puppet, "start_churning", "");
	REQUIRE_AT_MOST(COUNT(batch) / 5, count_system_calls(ask_batch, handle), "the batch");
	finish(handle, &puppet);
}

/* Uses up the surveys that the library makes for page faults alone. */
static void tire_of_faults(struct proc_handle *handle, struct target *puppet)
{
	uint64_t block = trick(puppet, "make_code", "");
	for (unsigned round = 0; round < 10; round++) {
		trick(puppet, "touch", format("%" PRIu64, block + round * PAGE));
		ask_object(handle, 0);
	}
}

TEST(page_faults_of_the_target_do_not_make_each_miss_a_survey)
{
	struct target puppet = trickster_start();
	struct miss miss = { .ask = ask_object, .handle = attach(puppet.pid, PATTACH_RDONLY) };
	tire_of_faults(miss.handle, &puppet);
	stop_the_clock();
	REQUIRE_AT_MOST(2 * ROUNDS, count_when_repeated(miss, true), "after page faults");
	finish(miss.handle, &puppet);
}

static void miss_often(struct proc_handle *handle, uint64_t addr, const char *object)
{
	for (unsigned round = 0; round < ROUNDS; round++) {
		let_a_moment_pass();
		REQUIRE_NAME(handle, addr, "");
		ATF_REQUIRE(proc_find_object(handle, object) == NULL);
	}
}

KERNELS_TEST(library_resolves_a_moment_after_it_was_missed)
{
	sample_build("alpha", "gcc");
	struct target puppet = trickster_start();
	struct sample alpha = sample_load(&puppet, "alpha", NULL);
	stop_the_clock();
	struct proc_handle *handle = attach(puppet.pid, PATTACH_RDONLY);
	for (unsigned round = 0; round < 12; round++) {
		target_ask_addr(&puppet, "dlclose");
		proc_updatesyms(handle);
		miss_often(handle, alpha.hidden, "libalpha.so");
		REQUIRE_HEX(alpha.hidden, sample_load(&puppet, "alpha", NULL).hidden);
		let_a_moment_pass();
		if (round % 2 == 0)
			REQUIRE_NAME(handle, alpha.hidden, "alpha_hidden");
		else
			REQUIRE_HEX(alpha.hidden, addr_of(handle, "libalpha.so", "alpha_hidden"));
	}
	finish(handle, &puppet);
}

KERNELS_TEST(library_that_replaces_one_of_its_size_resolves_by_name)
{
	const char *const names[] = { "alpha", "bravo" };
	sample_build(names[0], "gcc");
	sample_build(names[1], "gcc");
	struct target puppet = trickster_start();
	sample_load(&puppet, names[0], NULL);
	stop_the_clock();
	struct proc_handle *handle = attach(puppet.pid, PATTACH_RDONLY);
	for (unsigned round = 1; round <= 12; round++) {
		const char *object = format("lib%s.so", names[round % 2]);
		miss_often(handle, 0x10000, object);
		target_ask_addr(&puppet, "dlclose");
		struct sample next = sample_load(&puppet, names[round % 2], NULL);
		let_a_moment_pass();
		REQUIRE_HEX(next.hidden, addr_of(handle, object, format("%s_hidden", next.name)));
	}
	finish(handle, &puppet);
}

KERNELS_TEST(library_resolves_where_anonymous_memory_was_missed)
{
	sample_build("alpha", "gcc");
	struct target puppet = trickster_start();
	struct sample alpha = sample_load(&puppet, "alpha", NULL);
	target_ask_addr(&puppet, "dlclose");
	char *page = format("%" PRIu64, alpha.hidden & -PAGE);
	trick(&puppet, "map_page_at", page);
	stop_the_clock();
	struct proc_handle *handle = attach(puppet.pid, PATTACH_RDONLY);
	miss_often(handle, alpha.hidden, "libalpha.so");

	trick(&puppet, "unmap_page_at", page);
	REQUIRE_HEX(alpha.hidden, sample_load(&puppet, "alpha", NULL).hidden);
	let_a_moment_pass();
	REQUIRE_NAME(handle, alpha.hidden, "alpha_hidden");
	finish(handle, &puppet);
}

static void resume_until_stop(pid_t pid, enum __ptrace_request how)
{
	int status;
	ATF_REQUIRE(ptrace(how, pid, 0, 0) == 0);
	ATF_REQUIRE(waitpid(pid, &status, 0) == pid && WIFSTOPPED(status));
}

KERNELS_TEST(library_resolves_in_a_busy_process_although_a_look_caught_it_half_mapped)
{
	sample_build("alpha", "gcc");
	struct target puppet = trickster_start();
	struct proc_handle *handle = attach(puppet.pid, PATTACH_RDONLY);
	tire_of_faults(handle, &puppet);

	ATF_REQUIRE(ptrace(PTRACE_SEIZE, puppet.pid, 0, 0) == 0);
	resume_until_stop(puppet.pid, PTRACE_INTERRUPT);
	fputs("dlopen ./libalpha.so\n", puppet.input);
	fflush(puppet.input);
	while (*sh("grep libalpha /proc/%d/maps || true", puppet.pid) == '\0')
		resume_until_stop(puppet.pid, PTRACE_SYSCALL);
	ATF_REQUIRE(proc_find_object(handle, "libalpha.so") == NULL);

	ATF_REQUIRE(ptrace(PTRACE_DETACH, puppet.pid, 0, 0) == 0);
	target_line(&puppet);
	ATF_REQUIRE(proc_find_object(handle, "libalpha.so") != NULL);
	finish(handle, &puppet);
}

/* No time at all passes here. */
KERNELS_TEST(new_mapping_is_seen_at_once)
{
	char *const hole = (char *)0x10000000;
	stop_the_clock();
	struct proc_handle *handle = attach(getpid(), PATTACH_RDONLY);
	for (unsigned round = 0; round < ROUNDS; round++)
		ATF_REQUIRE(proc_addr2map(handle, (uintptr_t)hole) == NULL);
	ATF_REQUIRE(mmap(hole, PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE,
			 -1, 0) == hole);
	ATF_REQUIRE(proc_addr2map(handle, (uintptr_t)hole) != NULL);
	proc_free(handle);
}

/* Neither the size nor the page faults tell of a move, and the same page is asked about twice. */
KERNELS_TEST(moved_memory_is_seen_in_the_end)
{
	char *at = mmap((char *)0x10000000, PAGE, PROT_NONE,
			MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
	struct proc_handle *handle = attach(getpid(), PATTACH_RDONLY);
	for (unsigned move = 0; move < 10; move++) {
		char *next = at + (1 << 20);
		ATF_REQUIRE(proc_addr2map(handle, (uintptr_t)next) == NULL);
		at = mremap(at, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, next);
		ATF_REQUIRE(at == next);
		while (proc_addr2map(handle, (uintptr_t)at) == NULL)
			usleep(1000);
	}
	proc_free(handle);
}

KERNELS_TEST(miss_in_generated_code_takes_one_more_call_and_sees_a_new_map_at_once)
{
	struct target puppet = trickster_start();
	uint64_t code = trick(&puppet, "make_code", "");
	const char *map = format("/tmp/perf-%d.map", puppet.pid);
	unlink(map);
	stop_the_clock();
	struct miss miss = { .ask = ask_symbol,
			     .handle = attach(puppet.pid, PATTACH_RDONLY),
			     .addr = code };
	unsigned without_map = count_when_repeated(miss, false);

	sh("echo '%" PRIx64 " 10 generated' >%s", code + PAGE, map);
	const char *name = name_at(miss.handle, code + PAGE);
	unsigned with_map = count_when_repeated(miss, false);
	unlink(map);
	ATF_REQUIRE_STREQ("generated", name);
	REQUIRE_AT_MOST(ROUNDS, without_map, "without a map");
	REQUIRE_AT_MOST(ROUNDS, with_map, "with a map");
	finish(miss.handle, &puppet);
}

KERNELS_TEST(kept_descriptors_follow_an_exec_and_the_end_of_the_main_thread)
{
	sample_build("alpha", "gcc");
	sample_build("bravo", "gcc");
	struct target puppet = trickster_start();
	stop_the_clock();
	struct proc_handle *handle = attach(puppet.pid, PATTACH_RDONLY);
	miss_often(handle, 0x10000, "libalpha.so");
	ATF_REQUIRE_STREQ("ready", target_ask(&puppet, "exec ./puppet"));
	struct sample alpha = sample_load(&puppet, "alpha", NULL);
	let_a_moment_pass();
	sample_require_all(handle, alpha);

	ATF_REQUIRE_STREQ("ready",
			  target_ask(&puppet, "%s", trick_request(&puppet, "end_main_thread", "")));
	sh("until grep -q '^State:.Z' /proc/%d/status; do :; done", puppet.pid);
	const struct miss miss = { .ask = ask_symbol, .handle = handle, .addr = 0x10000 };
	REQUIRE_AT_MOST(ROUNDS, count_when_repeated(miss, true), "without a main thread");
	struct sample bravo = sample_load(&puppet, "bravo", NULL);
	let_a_moment_pass();
	sample_require_all(handle, bravo);
	finish(handle, &puppet);
}

TEST(handles_that_miss_keep_few_descriptors_between_them)
{
	struct target puppet = trickster_start();
	stop_the_clock();
	size_t before = open_descriptors();
	struct proc_handle *handles[50];
	for (size_t i = 0; i < COUNT(handles); i++) {
		handles[i] = attach(puppet.pid, PATTACH_RDONLY);
		miss_often(handles[i], 0x10000, "libabsent");
	}
	REQUIRE_HEX(before + COUNT(handles) + 32, open_descriptors());
	for (size_t i = 0; i < COUNT(handles); i++)
		proc_free(handles[i]);
	REQUIRE_HEX(before, open_descriptors());
	target_stop(&puppet);
}
