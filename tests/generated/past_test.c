/* SPDX-License-Identifier: BSD-2-Clause */
/* Generated code in a recorded process, as of a time. */
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>

#include "generated/dumps.h"

#define PROCESSOR_CLOCK 1

/* This is above the kernel's limit, so no process has it. */
#define ABSENT_PID 5000000

#define REQUIRE_NAME_AT(recording, dump, time, offset, name)                                       \
	REQUIRE_NAME(handle_at(recording, (dump).process.pid, time), (dump).code + (offset), name)

static struct proc_recording *record(const struct dump *dump)
{
	return recording_of(dump->process.pid, PROC_RECORDING_MONOTONIC);
}

static void finish(struct proc_recording *recording, struct dump *dump)
{
	proc_recording_destroy(recording);
	target_stop(&dump->process);
}

static uint64_t now(void)
{
	struct timespec time;
	clock_gettime(CLOCK_MONOTONIC, &time);
	return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

struct function {
	uint64_t start;
	uint64_t end;
};

/* Function number `i` is made at time 10 * (i + 1), and lasts until any part is overwritten. */
static const char *painted_name(const struct function *all, size_t made, uint64_t offset)
{
	for (size_t i = made; i-- > 0;) {
		if (offset < all[i].start || offset >= all[i].end)
			continue;
		for (size_t later = i + 1; later < made; later++) {
			if (all[later].start < all[i].end && all[i].start < all[later].end)
				return "";
		}
		return format("f%zu", i);
	}
	return "";
}

TEST(name_is_that_of_the_time_in_any_order_of_questions)
{
	struct function all[300];
	struct dump dump = dump_start();
	uint64_t random = 1;
	for (size_t i = 0; i < COUNT(all); i++) {
		all[i].start = next_random(&random) % 2000;
		all[i].end = all[i].start + 1 + next_random(&random) % 100;
		dump.time = 10 * (i + 1);
		dump_load(&dump, all[i].start, all[i].end - all[i].start, format("f%zu", i));
	}
	struct proc_recording *recording = record(&dump);
	for (int i = 0; i < 10000; i++) {
		uint64_t time = 1 + next_random(&random) % (10 * COUNT(all) + 9);
		uint64_t offset = next_random(&random) % 2100;
		REQUIRE_NAME_AT(recording, dump, time, offset,
				painted_name(all, time / 10, offset));
	}
	finish(recording, &dump);
}

static void write_reuse(struct dump *dump)
{
	dump_load(dump, 0, 16, "old");
	dump_load(dump, 16, 16, "lasting");
	dump->time += 1000;
	dump_load(dump, 0, 16, "new");
}

static void require_only_unambiguous(const struct dump *dump, uint64_t flags)
{
	struct proc_recording *recording = recording_of(dump->process.pid, flags);
	REQUIRE_NAME_AT(recording, *dump, 1500, 0, "");
	REQUIRE_NAME_AT(recording, *dump, 2500, 0, "");
	REQUIRE_NAME_AT(recording, *dump, 2500, 16, "lasting");
	proc_recording_destroy(recording);
}

TEST(reused_address_has_no_name_without_a_common_clock)
{
	struct dump dump = dump_start();
	write_reuse(&dump);
	require_only_unambiguous(&dump, 0);

	dump.time = 1000;
	dump_restart(&dump, 0, PROCESSOR_CLOCK);
	write_reuse(&dump);
	require_only_unambiguous(&dump, PROC_RECORDING_MONOTONIC);

	dump.time = (uint64_t)time(NULL) * 1000000000;
	dump_restart(&dump, 0, 0);
	write_reuse(&dump);
	require_only_unambiguous(&dump, PROC_RECORDING_MONOTONIC);
	target_stop(&dump.process);
}

TEST(damage_ends_the_names_that_it_may_have_replaced)
{
	struct dump dump = dump_start();
	dump_load(&dump, 0, 16, "before");
	dump_load(&dump, 16, 16, "py::never_replaced:a.py");
	dump_append(&dump, "the rest of a record", 20);
	dump.time = 2000;
	dump_load(&dump, 32, 16, "after");
	struct proc_recording *recording = record(&dump);
	REQUIRE_NAME_AT(recording, dump, 1000, 0, "before");
	REQUIRE_NAME_AT(recording, dump, 1001, 0, "");
	REQUIRE_NAME_AT(recording, dump, 3000, 16, "py::never_replaced:a.py");
	REQUIRE_NAME_AT(recording, dump, 3000, 32, "after");
	REQUIRE_CONTAINS(dump_problem(handle_at(recording, dump.process.pid, 3000), &dump),
			 "damaged");
	finish(recording, &dump);
}

static uint64_t dump_time(struct proc_recording *recording, pid_t pid)
{
	uint64_t time;
	REQUIRE_OK(proc_get_jitdump_time(handle_at(recording, pid, 5000), &time));
	return time;
}

TEST(time_of_the_dump_tells_when_it_has_caught_up)
{
	struct dump dump = dump_prepare("");
	pid_t pid = dump.process.pid;
	struct proc_recording *recording = record(&dump);
	REQUIRE_HEX(PROC_UNKNOWN, dump_time(recording, pid));
	proc_recording_destroy(recording);

	dump_map(&dump);
	recording = record(&dump);
	REQUIRE_HEX(0, dump_time(recording, pid));
	dump_load(&dump, 0, 16, "flushed");
	REQUIRE_HEX(1000, dump_time(recording, pid));

	dump.time = 4000;
	dump_load(&dump, 0, 16, "at_exit");
	target_stop(&dump.process);
	add_change(recording,
		   (struct proc_change){ .kind = PROC_CHANGE_EXIT, .pid = pid, .time = 6000 });
	REQUIRE_HEX(PROC_UNKNOWN, dump_time(recording, pid));
	REQUIRE_NAME_AT(recording, dump, 5000, 0, "at_exit");
	proc_recording_destroy(recording);
}

static void add_fork(struct proc_recording *recording, pid_t parent, pid_t child, uint64_t time)
{
	add_change(recording, (struct proc_change){ .kind = PROC_CHANGE_FORK,
						    .pid = child,
						    .parent_pid = parent,
						    .time = time });
}

TEST(many_forked_children_have_the_code_of_that_time_and_few_descriptors)
{
	struct dump dump = dump_start();
	dump_lines(&dump, 0, &(struct dump_line){ 0, 7, 0, "old.src", 0 }, 1);
	write_reuse(&dump);
	struct proc_recording *recording = record(&dump);
	size_t descriptors = open_descriptors();
	for (pid_t child = ABSENT_PID; child < ABSENT_PID + 200; child++) {
		add_fork(recording, dump.process.pid, child, 1500);
		struct proc_handle *handle = handle_at(recording, child, 3000);
		REQUIRE_NAME(handle, dump.code, "old");
		ATF_REQUIRE_STREQ("old.src:7:0", source_at(handle, dump.code));
	}
	ATF_REQUIRE(open_descriptors() <= descriptors + 32);
	finish(recording, &dump);
}

TEST(a_grandchild_has_the_code_from_when_its_line_left_the_writer)
{
	struct dump dump = dump_start();
	write_reuse(&dump);
	struct proc_recording *recording = record(&dump);
	add_fork(recording, dump.process.pid, ABSENT_PID, 1500);
	for (pid_t later = 1; later < 8; later++) {
		add_fork(recording, ABSENT_PID + later - 1, ABSENT_PID + later, 2500);
		REQUIRE_NAME(handle_at(recording, ABSENT_PID + later, 3000), dump.code,
			     later < 3 ? "old" : "");
	}
	finish(recording, &dump);
}

TEST(a_fork_from_before_the_recording_has_no_known_time)
{
	struct dump dump = dump_start();
	pid_t child = (pid_t)target_ask_addr(&dump.process, "fork");
	dump_load(&dump, 0, 16, "only_in_the_writer");
	struct proc_recording *recording = recording_of(child, PROC_RECORDING_MONOTONIC);
	add_fork(recording, child, ABSENT_PID, 2500);
	REQUIRE_NAME(handle_at(recording, child, 3000), dump.code, "");
	REQUIRE_NAME(handle_at(recording, ABSENT_PID, 3000), dump.code, "");
	finish(recording, &dump);
}

/* As for a process in a container, the pid in the dump's name is not the one that we know. */
TEST(a_dump_that_a_process_has_mapped_is_its_own)
{
	struct dump dump = dump_start();
	write_reuse(&dump);
	struct stat status;
	REQUIRE_OK(stat(dump.path, &status));
	struct proc_recording *recording = recording_create(PROC_RECORDING_MONOTONIC);
	add_change(recording,
		   (struct proc_change){ .kind = PROC_CHANGE_EXEC, .pid = ABSENT_PID, .time = 1 });
	struct proc_change mmap = { .pid = ABSENT_PID,
				    .time = 1,
				    .addr = dump.code,
				    .length = 0x1000,
				    .flags = MA_READ | MA_EXEC | MA_COW };
	add_change(recording, mmap);
	mmap.addr = 0x10000;
	mmap.name = dump.path;
	mmap.device = status.st_dev;
	mmap.inode = status.st_ino;
	add_change(recording, mmap);
	add_fork(recording, ABSENT_PID, ABSENT_PID + 1, 1500);
	REQUIRE_NAME(handle_at(recording, ABSENT_PID, 2500), dump.code, "new");
	REQUIRE_NAME(handle_at(recording, ABSENT_PID + 1, 2500), dump.code, "old");
	finish(recording, &dump);
}

TEST(code_that_has_changed_since_the_last_record_loses_its_name)
{
	struct dump dump = dump_start();
	dump_load(&dump, 0, 8, "replaced");
	dump_load(&dump, 16, 16, "lasting");
	struct proc_recording *recording = record(&dump);
	uint64_t before = now();
	REQUIRE_NAME_AT(recording, dump, before, 0, "replaced");

	target_ask_addr(&dump.process, "reuse");
	uint64_t after = now();
	REQUIRE_NAME_AT(recording, dump, after, 0, "");
	REQUIRE_NAME_AT(recording, dump, after, 16, "lasting");
	REQUIRE_NAME_AT(recording, dump, before, 0, "replaced");

	dump.time = now();
	dump_load(&dump, 0, 8, "successor");
	REQUIRE_NAME_AT(recording, dump, after, 0, "replaced");
	finish(recording, &dump);
}

TEST(a_later_programs_dump_is_not_read)
{
	for (uint64_t flags = 0; flags <= PROC_RECORDING_MONOTONIC; flags++) {
		struct dump dump = dump_start();
		dump_load(&dump, 0, 16, "earlier");
		struct proc_recording *recording = recording_of(dump.process.pid, flags);
		REQUIRE_NAME_AT(recording, dump, 1500, 0, "earlier");
		add_change(recording, (struct proc_change){ .kind = PROC_CHANGE_EXEC,
							    .pid = dump.process.pid,
							    .time = 2000 });
		dump.time = 3000;
		dump_restart(&dump, 0, 0);
		dump_load(&dump, 0, 16, "later");
		REQUIRE_NAME_AT(recording, dump, 1500, 0, "earlier");
		finish(recording, &dump);
	}
}

static void announce(const struct dump *dump, uint64_t offset, const char *name)
{
	sh("echo %" PRIx64 " 10 %s >>/tmp/perf-%d.map", dump->code + offset, name,
	   dump->process.pid);
}

TEST(perf_map_names_a_reused_address_only_when_the_order_is_known)
{
	struct dump dump = dump_prepare("");
	pid_t pid = dump.process.pid;
	sh("rm -f /tmp/perf-%d.map", pid);
	struct proc_recording *recording = record(&dump);
	announce(&dump, 0, "old");
	uint64_t before = now();
	const char *at_first = name_at(handle_at(recording, pid, before), dump.code);
	uint64_t meanwhile = now();
	announce(&dump, 0, "new");
	announce(&dump, 16, "other");
	const char *at_second = name_at(handle_at(recording, pid, now()), dump.code + 16);
	sh("rm /tmp/perf-%d.map", pid);

	ATF_REQUIRE_STREQ("old", at_first);
	ATF_REQUIRE_STREQ("other", at_second);
	REQUIRE_NAME_AT(recording, dump, now(), 0, "new");
	REQUIRE_NAME_AT(recording, dump, meanwhile, 0, "");
	REQUIRE_NAME_AT(recording, dump, before, 0, "old");
	REQUIRE_NAME_AT(recording, dump, before, 16, "");
	finish(recording, &dump);
}

/* Files' times come from a clock that ticks every 10 ms at the least. */
static const char *name_once_rewritten(enum proc_change_kind end, bool is_read_before)
{
	struct dump dump = dump_prepare("");
	pid_t pid = dump.process.pid;
	sh("rm -f /tmp/perf-%d.map", pid);
	struct proc_recording *recording = record(&dump);
	announce(&dump, 0, "earlier");
	uint64_t time = now();
	if (is_read_before)
		name_at(handle_at(recording, pid, time), dump.code);
	add_change(recording, (struct proc_change){ .kind = end, .pid = pid, .time = now() });

	sh("sleep 0.05; : >/tmp/perf-%d.map", pid);
	announce(&dump, 0, "later");
	const char *name = name_at(handle_at(recording, pid, time), dump.code);
	sh("rm /tmp/perf-%d.map", pid);
	finish(recording, &dump);
	return name;
}

TEST(a_later_programs_perf_map_is_not_read)
{
	ATF_CHECK_STREQ("", name_once_rewritten(PROC_CHANGE_EXEC, false));
	ATF_CHECK_STREQ("", name_once_rewritten(PROC_CHANGE_EXIT, false));
	ATF_CHECK_STREQ("earlier", name_once_rewritten(PROC_CHANGE_EXEC, true));
	ATF_CHECK_STREQ("earlier", name_once_rewritten(PROC_CHANGE_EXIT, true));
}

static bool has_name(struct proc_recording *recording, const struct dump *dump, uint64_t time,
		     const char *expected)
{
	char name[16];
	struct proc_handle *handle = proc_recording_at(recording, dump->process.pid, time);
	return proc_addr2sym(handle, dump->code, name, sizeof(name), NULL) == 0 &&
	       strcmp(name, expected) == 0;
}

TEST(time_that_was_read_past_takes_no_system_call)
{
	struct dump dump = dump_start();
	write_reuse(&dump);
	struct proc_recording *recording = record(&dump);
	ATF_REQUIRE(has_name(recording, &dump, 1200, "old"));
	pid_t child = fork();
	if (child == 0) {
		host_forbid_syscalls();
		syscall(SYS_exit_group, !has_name(recording, &dump, 1999, "old"));
	}
	int status;
	ATF_REQUIRE(waitpid(child, &status, 0) == child);
	REQUIRE_HEX(0, (uint64_t)status);
	finish(recording, &dump);
}
