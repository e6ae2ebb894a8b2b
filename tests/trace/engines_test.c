/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Each engine's records must be the fixture's own account of its work. A line has the ids, a name,
 * the values and the result. A copy that is cut ends in "...", and one that is unreadable in "?".
 */
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>

#include "trace/tracing.h"

#define FLOOD_THREADS 3
#define FLOOD_RECORDS (2 * 1500) /* of each thread */

struct reader {
	FILE *lines;
	uint64_t start_time;
	bool has_ended;
};

static uint64_t monotonic_now(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static const char *const endings[] = {
	[PROC_DATA_WHOLE] = "", [PROC_DATA_CUT] = "...", [PROC_DATA_UNREADABLE] = "?"
};

/* A structure is shown by its size and its seventh byte, which in a pollfd is `revents`. */
static void print_data(FILE *out, const struct proc_data *data)
{
	if (memchr(data->bytes, '\0', data->size) != NULL)
		fprintf(out, " <%zu:%d>", data->size, data->bytes[6]);
	else if (data->size > 100 && memcmp(data->bytes, data->bytes + 1, data->size - 1) == 0)
		fprintf(out, " %c*%zu", data->bytes[0], data->size);
	else
		fprintf(out, " \"%.*s\"", (int)data->size, data->bytes);
	fputs(endings[data->end], out);
}

static void print_value(FILE *out, const struct proc_value *value)
{
	if (value->type == PROC_VALUE_SIGNED)
		fprintf(out, " %" PRId64, (int64_t)value->bits);
	bool is_long = value->data_count > 10;
	for (size_t i = 0; i < (is_long ? 1 : value->data_count); i++)
		print_data(out, value->data[i]);
	if (is_long)
		fprintf(out, "*%zu", value->data_count);
	if (value->list_end != PROC_DATA_WHOLE)
		fprintf(out, " %s", endings[value->list_end]);
}

static void print_depth(FILE *out, const struct proc_record *record)
{
	size_t depth = 0;
	for (size_t i = 1; i < record->frame_count; i++)
		depth +=
			strcmp(name_at(record->handle, record->frames[i].addr - 1), "descend") == 0;
	ATF_CHECK_EQ(PROC_STACK_COMPLETE, record->stack_end);
	fprintf(out, " below %zu", depth);
}

static const char *short_name(const struct proc_probe *probe)
{
	return probe->kind == PROC_PROBE_USDT ? strrchr(probe->label, ':') + 1
					      : strchr(probe->label, '`') + 1;
}

static bool is_work(struct reader *reader, const struct proc_record *record)
{
	ATF_REQUIRE_MSG(record->kind != PROC_RECORD_WARNING, "%s", record->message);
	ATF_REQUIRE(record->time >= reader->start_time && record->time <= monotonic_now());
	reader->has_ended = record->kind == PROC_RECORD_END;
	return record->kind == PROC_RECORD_PROBE || record->kind == PROC_RECORD_SYSEXIT ||
	       record->kind == PROC_RECORD_BLOCKED;
}

static int print_record(void *arg, const struct proc_record *record)
{
	struct reader *reader = arg;
	if (!is_work(reader, record))
		return 0;
	bool is_probe = record->kind == PROC_RECORD_PROBE;
	fprintf(reader->lines, "%d/%d %s", record->pid, record->tid,
		is_probe ? short_name(record->probe) : record->syscall.name);
	for (size_t i = 0; i < record->value_count && !(is_probe && record->has_result); i++)
		print_value(reader->lines, record->values[i]);
	if (record->has_stack && !is_probe && strcmp(record->syscall.name, "execve") == 0)
		fprintf(reader->lines, " from %s",
			name_at(record->handle, record->frames[1].addr - 1));
	else if (record->has_stack)
		print_depth(reader->lines, record);
	if (record->kind == PROC_RECORD_BLOCKED)
		ATF_REQUIRE(open("fifo", O_RDONLY | O_NONBLOCK | O_CLOEXEC) >= 0);
	if (record->has_result)
		fprintf(reader->lines, " = %" PRId64, record->result);
	fputc('\n', reader->lines);
	return 0;
}

static void add_probe(struct proc_trace *trace, const char *probe, uint64_t flags, size_t count)
{
	static const enum proc_value_type types[] = { PROC_VALUE_STRING, PROC_VALUE_SIGNED,
						      PROC_VALUE_SIGNED, PROC_VALUE_SIGNED };
	const struct proc_probe_options options = { sizeof(options), flags | PROC_PROBE_OPTIONAL,
						    count > 0 ? types : NULL, count,
						    .max_string = 10000 };
	REQUIRE_OK(proc_trace_add_probe(trace, probe, &options));
}

static void add_call(struct proc_trace *trace, const char *name, uint64_t flags,
		     struct proc_copy first, struct proc_copy second)
{
	const struct proc_syscall_options options = { sizeof(options), PROC_SYSCALL_EXIT | flags,
						      .copies = { first, second } };
	ATF_REQUIRE_MSG(proc_trace_add_syscalls(trace, name, &options) > 0, "%s", proc_errmsg());
}

static const struct proc_copy none;

static void choose_greet(struct proc_trace *trace)
{
	add_probe(trace, "a.out:greet", 0, 2);
	add_probe(trace, "a.out:greet:return", 0, 2);
}

static void choose_sites(struct proc_trace *trace)
{
	choose_greet(trace);
	add_probe(trace, "a.out:recurse:return", 0, 2);
	add_probe(trace, "usdt:accountant:mark", 0, 4);
}

static void choose_pwrite(struct proc_trace *trace)
{
	add_call(trace, "pwrite64", 0, none,
		 (struct proc_copy){ PROC_COPY_COUNTED, .count_arg = 2, .unit = 1, .max = 9000 });
}

static void choose_calls(struct proc_trace *trace)
{
	const struct proc_copy path = { PROC_COPY_STRING, .max = 4096 };
	choose_pwrite(trace);
	add_call(trace, "readlink", 0, path,
		 (struct proc_copy){ PROC_COPY_RESULT, PROC_COPY_AT_EXIT, .unit = 1, .max = 99 });
	add_call(trace, "poll", 0,
		 (struct proc_copy){ PROC_COPY_FIXED, PROC_COPY_AT_BOTH, .max = 8 }, none);
	add_call(trace, "prctl", 0, none,
		 (struct proc_copy){ PROC_COPY_STRING, .max = 16, .if_bits = 1 << PR_SET_NAME });
	add_call(trace, "writev", 0, none,
		 (struct proc_copy){ PROC_COPY_IOVEC, .count_arg = 2, .max = 5 });
	add_call(
		trace, "readv", 0, none,
		(struct proc_copy){ PROC_COPY_IOVEC, PROC_COPY_AT_EXIT, .count_arg = 2, .max = 5 });
	add_call(trace, "sendmsg", 0, none, (struct proc_copy){ PROC_COPY_MSGHDR, .max = 5 });
	add_call(trace, "recvmsg", 0, none,
		 (struct proc_copy){ PROC_COPY_MSGHDR, PROC_COPY_AT_EXIT, .max = 5 });
	add_call(trace, "execve", 0, path, (struct proc_copy){ PROC_COPY_STRINGS, .max = 99 });
	add_call(trace, "rt_sigreturn", 0, none, none);
	add_call(trace, "getppid", 0, none, none);
}

static void choose_stacks(struct proc_trace *trace)
{
	add_probe(trace, "a.out:leaf", PROC_PROBE_STACK | PROC_PROBE_NO_VALUES, 0);
	add_call(trace, "getppid", PROC_SYSCALL_STACK, none, none);
}

static void choose_exec(struct proc_trace *trace)
{
	add_call(trace, "execve", PROC_SYSCALL_STACK, none, none);
}

static void choose_creat(struct proc_trace *trace)
{
	add_call(trace, "creat", 0, (struct proc_copy){ PROC_COPY_STRING, .max = 99 }, none);
}

static void choose_greet_and_sigaction(struct proc_trace *trace)
{
	choose_greet(trace);
	add_call(trace, "rt_sigaction", 0, none, none);
}

static void choose_flood(struct proc_trace *trace)
{
	add_probe(trace, "a.out:greet", 0, 2);
	choose_pwrite(trace);
}

static void choose_greet_and_getppid(struct proc_trace *trace)
{
	choose_greet(trace);
	add_call(trace, "getppid", 0, none, none);
}

struct work {
	void (*choose)(struct proc_trace *trace);
	char *argv[6];
	uint64_t flags;
	unsigned blocked_ms;
};

static bool has_kernel_engine(uint64_t flags)
{
	return geteuid() == 0 && (flags & PROC_TRACE_PTRACE) == 0;
}

static struct proc_trace *start(const struct work *work, uint64_t engine, pid_t *pid)
{
	unlink("account");
	unlink("fifo");
	setenv("TRACER", format("%d", getpid()), true);
	const struct proc_trace_options options = { sizeof(options), work->flags | engine,
						    .blocked_ms = work->blocked_ms };
	struct proc_trace *trace = proc_trace_create(&options);
	ATF_REQUIRE_MSG(trace != NULL, "%s", proc_errmsg());
	work->choose(trace);
	struct proc_handle *handle =
		proc_open_command(work->argv[0], work->argv, NULL, NULL, NULL, NULL);
	*pid = proc_getpid(handle);
	REQUIRE_OK(proc_trace_add_process(trace, handle));
	REQUIRE_OK(proc_trace_start(trace));
	ATF_REQUIRE_EQ(has_kernel_engine(engine) ? PROC_ENGINE_KERNEL : PROC_ENGINE_CONTROLLER,
		       proc_trace_engine(trace));
	return trace;
}

/* Writes the file `records`. */
static void run(const struct work *work, uint64_t engine, proc_record_f *visit)
{
	struct reader reader = { fopen("records", "we"), .start_time = monotonic_now() };
	pid_t pid;
	struct proc_trace *trace = start(work, engine, &pid);
	while (!reader.has_ended)
		ATF_REQUIRE_MSG(proc_trace_read(trace, -1, visit, &reader) > 0, "%s",
				proc_errmsg());
	proc_trace_destroy(trace);
	fclose(reader.lines);
}

static void require_account(const struct work *work)
{
	FOR_EACH_ENGINE(flags) {
		run(work, *flags, print_record);
		const char *difference = sh("test -s account && { diff account records; true; }");
		ATF_REQUIRE_MSG(*difference == '\0', "with flags %#" PRIx64 ":\n%s", *flags,
				difference);
	}
}

static void build(const char *name, const char *flags)
{
	sh("gcc -O2 -fno-ipa-cp -fno-ipa-sra -D_GNU_SOURCE -w -pthread %s -o %s "
	   "\"$FIXTURES/trace/accountant.c\"",
	   flags, name);
}

TEST(sites_have_their_values_and_strings)
{
	build("accountant", "");
	require_account(&(struct work){ choose_sites, .argv = { "./accountant", "sites" } });
}

TEST(calls_have_their_copies_in_both_abis_and_across_an_exec)
{
	build("wide", "");
	build("narrow", "-m32 -idirafter /usr/include/x86_64-linux-gnu");
	require_account(&(struct work){ choose_calls, .argv = { "./wide", "exec", "./narrow" } });
	require_account(&(struct work){ choose_calls, .argv = { "./narrow", "exec", "./wide" } });
}

TEST(stacks_are_whole_whether_shallow_sparse_or_deep)
{
	build("accountant", "");
	require_account(&(struct work){ choose_stacks, .argv = { "./accountant", "stacks" } });
}

TEST(exec_has_a_stack_whose_top_is_unknown)
{
	build("accountant", "");
	require_account(&(struct work){ choose_exec, .argv = { "./accountant", "afar" } });
}

TEST(blocked_call_has_a_path_that_was_not_resident)
{
	build("accountant", "");
	require_account(
		&(struct work){ choose_creat, { "./accountant", "block" }, .blocked_ms = 10 });
}

TEST(call_of_the_controller_is_not_recorded)
{
	build("accountant", "");
	require_account(&(struct work){ choose_greet_and_sigaction,
					.argv = { "./accountant", "sigtrap" } });
}

TEST(threads_and_children_are_recorded_once)
{
	build("accountant", "");
	require_account(&(struct work){
		choose_greet, { "./accountant", "family" }, .flags = PROC_TRACE_CHILDREN });
}

TEST(thread_is_recorded_after_the_first_has_exited)
{
	build("accountant", "");
	require_account(&(struct work){ choose_greet, .argv = { "./accountant", "outlive" } });
}

TEST(only_the_controller_stops_a_thread)
{
	build("accountant", "");
	FOR_EACH_ENGINE(flags) {
		run(&(struct work){ choose_greet_and_getppid, .argv = { "./accountant", "stops" } },
		    *flags, print_record);
		ATF_REQUIRE_STREQ("1500", sh("wc -l <records"));
		long stops = strtol(sh("cat account"), NULL, 10);
		ATF_REQUIRE_MSG((stops < 100) == has_kernel_engine(*flags), "%ld stops", stops);
	}
}

/* The fixture writes twice as much as a ring holds, and waits for us to fall behind by all that. */
static void fall_behind(pid_t pid)
{
	sh("for i in $(seq 500); do cat /proc/%d/task/*/stat | grep -q ') R ' || break; sleep "
	   "0.02; "
	   "done",
	   pid);
}

static int print_count(void *arg, const struct proc_record *record)
{
	struct reader *reader = arg;
	if (!is_work(reader, record))
		return 0;
	if (ftell(reader->lines) == 0)
		fall_behind(record->pid);
	bool is_probe = record->kind == PROC_RECORD_PROBE;
	ATF_REQUIRE_EQ(8000, record->values[is_probe ? 0 : 1]->data[0]->size);
	fprintf(reader->lines, "%d %" PRIu64 "\n", record->tid,
		is_probe ? 2 * record->values[1]->bits : 2 * record->values[3]->bits + 1);
	return 0;
}

static const struct work flood = { choose_flood, .argv = { "./accountant", "flood" } };

TEST(slow_reader_loses_nothing)
{
	build("accountant", "");
	FOR_EACH_ENGINE(flags) {
		run(&flood, *flags, print_count);
		ATF_REQUIRE_STREQ(format("%d", FLOOD_THREADS * FLOOD_RECORDS),
				  sh("awk '$2 == next_of[$1]++' records | wc -l"));
	}
}

static int note_work(void *arg, const struct proc_record *record)
{
	*(bool *)arg |= record->kind == PROC_RECORD_PROBE;
	return 0;
}

static struct proc_trace *start_and_fall_behind(uint64_t flags)
{
	pid_t pid;
	struct proc_trace *trace = start(&flood, flags, &pid);
	for (bool is_working = false; !is_working;)
		ATF_REQUIRE(proc_trace_read(trace, -1, note_work, &is_working) > 0);
	fall_behind(pid);
	return trace;
}

static void await_end_of_flood(void)
{
	sh("for i in $(seq 1000); do grep -q flooded account && exit; sleep 0.02; done; false");
}

TEST(held_threads_run_on_when_the_trace_or_its_host_ends)
{
	build("accountant", "");
	FOR_EACH_ENGINE(flags) {
		proc_trace_destroy(start_and_fall_behind(*flags));
		await_end_of_flood();

		pid_t host = fork();
		if (host == 0) {
			start_and_fall_behind(*flags);
			raise(SIGKILL);
		}
		int status;
		ATF_REQUIRE(waitpid(host, &status, 0) == host && WIFSIGNALED(status));
		await_end_of_flood();
	}
}

/* Under `unshare`, the fixture's own ids are not the host's. */
static void require_ids_of_nested_target(void)
{
	const struct work nested = { choose_greet_and_getppid,
				     { "unshare", "--pid", "--fork", "./accountant", "stops" },
				     .flags = PROC_TRACE_CHILDREN };
	run(&nested, 0, print_record);
	ATF_REQUIRE_STREQ("1500", sh("grep -c '^\\([2-9]\\|[0-9][0-9][0-9]*\\)/\\1 ' records"));
}

ROOT_TEST(ids_and_times_are_those_of_the_hosts_namespaces)
{
	build("accountant", "");
	require_ids_of_nested_target();

	pid_t outside = fork();
	if (outside == 0) {
		ATF_REQUIRE(unshare(CLONE_NEWPID | CLONE_NEWNS | CLONE_NEWTIME) == 0);
		atf_utils_create_file("/proc/self/timens_offsets", "monotonic 100000 5\n");
		if (fork() == 0) {
			ATF_REQUIRE(mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0 &&
				    mount("proc", "/proc", "proc", 0, NULL) == 0);
			require_account(&(struct work){ choose_stacks,
							.argv = { "./accountant", "stacks" } });
			require_ids_of_nested_target();
			_exit(0);
		}
		int status;
		_exit(wait(&status) < 0 || status != 0);
	}
	int status;
	ATF_REQUIRE(waitpid(outside, &status, 0) == outside && status == 0);
}
