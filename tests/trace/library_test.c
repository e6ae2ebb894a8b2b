/* SPDX-License-Identifier: BSD-2-Clause */
/* The calls of libproc/trace.h, with a reader that is always late. */
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "support/forks.h"
#include "trace/tracing.h"

struct reader {
	const char *said;
	bool has_ended;
};

static const char *describe_probe(const struct proc_record *record)
{
	const char *name = strchr(record->probe->label, '`') + 1;
	if (record->has_stack)
		return format("%s<%s", name, name_at(record->handle, record->frames[1].addr - 1));
	if (record->has_result)
		return format("%s(%" PRIu64 ")=%" PRId64, name, record->values[0]->bits,
			      record->result);
	return name;
}

static const char *describe(const struct proc_record *record)
{
	switch (record->kind) {
	case PROC_RECORD_PROBE:
		return describe_probe(record);
	case PROC_RECORD_SYSEXIT:
		return format("%s=%s", record->syscall.name,
			      record->has_result ? format("%" PRId64, record->result) : "?");
	case PROC_RECORD_BLOCKED:
		return format("%s...", record->syscall.name);
	case PROC_RECORD_EXEC:
		return format("exec:%s", proc_find_object(record->handle, "a.out")->name);
	case PROC_RECORD_EXIT:
		return format("exit:%#x", (unsigned)record->status);
	case PROC_RECORD_WARNING:
		return record->message;
	default:
		return NULL;
	}
}

static int take_record(void *arg, const struct proc_record *record)
{
	struct reader *reader = arg;
	const char *word = describe(record);
	if (word != NULL)
		reader->said =
			format("%s%s%s", reader->said, *reader->said != '\0' ? " " : "", word);
	reader->has_ended = record->kind == PROC_RECORD_END;
	return 0;
}

static struct proc_trace *create(uint64_t flags, unsigned blocked_ms)
{
	struct proc_trace *trace = proc_trace_create(
		&(struct proc_trace_options){ .size = sizeof(struct proc_trace_options),
					      .flags = flags,
					      .blocked_ms = blocked_ms });
	ATF_REQUIRE_MSG(trace != NULL, "%s", proc_errmsg());
	return trace;
}

static struct proc_trace *probing(uint64_t flags, const char *probe, uint64_t probe_flags)
{
	struct proc_trace *trace = create(flags, 0);
	REQUIRE_OK(proc_trace_add_probe(
		trace, probe,
		&(struct proc_probe_options){ .size = sizeof(struct proc_probe_options),
					      .flags = probe_flags }));
	return trace;
}

#define ARGV(...) ((char *const[]){ __VA_ARGS__, NULL })

static pid_t launch(struct proc_trace *trace, char *const *argv)
{
	struct proc_handle *handle = proc_open_command(argv[0], argv, NULL, NULL, NULL, NULL);
	pid_t pid = proc_getpid(handle);
	REQUIRE_OK(proc_trace_add_process(trace, handle));
	REQUIRE_OK(proc_trace_start(trace));
	return pid;
}

/* The pauses let the target get as far ahead as it may. */
static const char *read_all(struct proc_trace *trace)
{
	struct reader reader = { "", false };
	while (!reader.has_ended) {
		usleep(10000);
		ATF_REQUIRE_MSG(proc_trace_read(trace, -1, take_record, &reader) > 0, "%s",
				proc_errmsg());
	}
	proc_trace_destroy(trace);
	return reader.said;
}

static void require_run(const char *expected, struct proc_trace *trace, char *const *argv)
{
	launch(trace, argv);
	const char *said = read_all(trace);
	ATF_REQUIRE_STREQ(expected, said);
}

/* The records of different processes are in no certain order, so they are sorted. */
static void require_family_run(const char *expected, struct proc_trace *trace, char *const *argv)
{
	launch(trace, argv);
	const char *sorted = sh("echo '%s' | tr ' ' '\\n' | sort | xargs", read_all(trace));
	ATF_REQUIRE_STREQ(expected, sorted);
}

static void build_hasty(void)
{
	sh("gcc -O2 -pthread -o hasty \"$FIXTURES/trace/hasty.c\"");
}

TEST(stack_is_named_as_it_was_before_a_dlclose)
{
	build_hasty();
	sh("for name in first second; do gcc -O2 -shared -fPIC -DINNER=$name -o $name.so "
	   "\"$FIXTURES/trace/calling_back.c\"; done");
	FOR_EACH_ENGINE(flags)
		require_run("leaf<first leaf<second leaf<first exit:0",
			    probing(*flags, "a.out:leaf", PROC_PROBE_STACK),
			    ARGV("./hasty", "load", "./first.so", "./second.so", "./first.so"));
}

TEST(stack_is_named_as_it_was_before_an_exec_by_another_thread)
{
	build_hasty();
	FOR_EACH_ENGINE(flags) {
		struct proc_trace *trace = probing(*flags, "a.out:leaf", PROC_PROBE_STACK);
		ATF_REQUIRE(proc_trace_add_syscalls(trace, "execve", NULL) > 0);
		require_run("leaf<before_exec execve=0 exec:false exit:0x100", trace,
			    ARGV("./hasty", "exec", "/bin/false"));
	}
}

TEST(call_that_forks_returns_in_the_child_too)
{
	build_hasty();
	FOR_EACH_ENGINE(flags)
		require_family_run("exit:0 exit:0 split:return(10)=11 split:return(10)=12",
				   probing(*flags | PROC_TRACE_CHILDREN, "split:return", 0),
				   ARGV("./hasty", "fork"));
}

TEST(child_may_jump_to_a_setjmp_of_its_parent)
{
	build_hasty();
	FOR_EACH_ENGINE(flags)
		require_family_run("delegating:return(1)=3 delegating:return(1)=4 exit:0 exit:0",
				   probing(*flags | PROC_TRACE_CHILDREN, "delegating:return", 0),
				   ARGV("./hasty", "jump"));
}

TEST(return_address_that_a_vfork_child_awaits_is_no_loss)
{
	build_hasty();
	FOR_EACH_ENGINE(flags)
		require_family_run("exit:0 exit:0 exit:0 exit:0 passing_on:return(1)=4 "
				   "passing_on:return(1)=4 passing_on:return(1)=4",
				   probing(*flags | PROC_TRACE_CHILDREN, "passing_on:return", 0),
				   ARGV("./hasty", "lend"));
}

TEST(indirect_function_that_a_vfork_child_resolves_is_probed_in_the_parent)
{
	build_hasty();
	FOR_EACH_ENGINE(flags)
		require_run("wcsrchr exit:0", probing(*flags, "libc:wcsrchr", 0),
			    ARGV("./hasty", "lend"));
	FOR_EACH_ENGINE(flags)
		require_family_run("exit:0 exit:0 exit:0 exit:0 wcsrchr wcsrchr wcsrchr wcsrchr",
				   probing(*flags | PROC_TRACE_CHILDREN, "libc:wcsrchr", 0),
				   ARGV("./hasty", "lend"));
}

TEST(fork_during_a_dlclose_is_no_loss)
{
	build_hasty();
	sh("gcc -O2 -shared -fPIC -DINNER=first -o first.so \"$FIXTURES/trace/calling_back.c\"");
	FOR_EACH_ENGINE(flags)
		require_run("exit:0 exit:0",
			    probing(*flags | PROC_TRACE_CHILDREN, "first.so:call_back",
				    PROC_PROBE_OPTIONAL),
			    ARGV("./hasty", "unload", "./first.so"));
}

ROOT_TEST(child_with_the_id_of_the_last_is_a_process_of_its_own)
{
	build_hasty();
	FOR_EACH_ENGINE(flags) {
		struct proc_trace *trace =
			create(*flags | PROC_TRACE_CHILDREN | PROC_TRACE_NO_NAMES, 0);
		ATF_REQUIRE(proc_trace_add_syscalls(trace, "sched_yield", NULL) > 0);
		require_family_run("exit:0 exit:0 exit:0 sched_yield=0 sched_yield=0", trace,
				   ARGV("./hasty", "reuse"));
	}
}

TEST(return_into_generated_code_is_seen)
{
	build_hasty();
	FOR_EACH_ENGINE(flags)
		require_run("leaf:return(21)=42 exit:0", probing(*flags, "a.out:leaf:return", 0),
			    ARGV("./hasty", "generate"));
}

TEST(coroutine_returns_in_another_thread)
{
	build_hasty();
	FOR_EACH_ENGINE(flags)
		require_run("yielding:return(2)=7 exit:0",
			    probing(*flags, "a.out:yielding:return", 0), ARGV("./hasty", "move"));
}

TEST(call_abandoned_by_an_unwatched_jump_has_no_return)
{
	build_hasty();
	FOR_EACH_ENGINE(flags) {
		struct proc_trace *trace = probing(*flags, "a.out:escaping:return", 0);
		REQUIRE_OK(proc_trace_add_probe(trace, "a.out:leaf:return", NULL));
		require_run("leaf:return(3)=6 exit:0", trace, ARGV("./hasty", "abandon"));
	}
}

static int require_next_call(void *arg, const struct proc_record *record)
{
	uint64_t *count = arg;
	ATF_REQUIRE(record->kind != PROC_RECORD_WARNING);
	if (record->kind == PROC_RECORD_PROBE)
		REQUIRE_HEX((*count)++, record->values[0]->bits);
	return record->kind == PROC_RECORD_EXIT;
}

/* Each record has a copy of the stack, so these are many times what the ring holds. */
TEST(target_waits_while_the_ring_is_full)
{
	build_hasty();
	struct proc_trace *trace = probing(PROC_TRACE_PTRACE, "a.out:leaf", PROC_PROBE_STACK);
	pid_t pid = launch(trace, ARGV("./hasty", "often", "4000"));
	uint64_t count = 0;
	while (kill(pid, 0) == 0) {
		usleep(count > 0 ? 100000 : 0);
		ATF_REQUIRE(proc_trace_read(trace, 0, require_next_call, &count) >= 0);
	}
	proc_trace_destroy(trace);
	REQUIRE_HEX(4000, count);
}

TEST(blocked_call_is_given_once_and_ends_without_a_result)
{
	FOR_EACH_ENGINE(flags) {
		struct proc_trace *trace = create(*flags, 20);
		ATF_REQUIRE(proc_trace_add_syscalls(trace, "*nanosleep", NULL) > 0);
		pid_t pid = launch(trace, ARGV("sleep", "1000"));
		struct reader reader = { "", false };
		ATF_REQUIRE(proc_trace_read(trace, -1, take_record, &reader) == 1);
		ATF_REQUIRE_STREQ("clock_nanosleep...", reader.said);
		ATF_REQUIRE(proc_trace_read(trace, 100, take_record, &reader) == 0);

		REQUIRE_OK(proc_trace_stop(trace));
		const char *rest = read_all(trace);
		ATF_REQUIRE_STREQ("clock_nanosleep=?", rest);
		ATF_REQUIRE_STREQ("0", sh("sed -n 's/^TracerPid:.//p' /proc/%d/status", pid));
		ATF_REQUIRE(kill(pid, SIGKILL) == 0 && waitpid(pid, NULL, 0) == pid);
	}
}

static int require_result(void *arg, const struct proc_record *record)
{
	ATF_REQUIRE(record->kind != PROC_RECORD_SYSEXIT || record->has_result);
	*(bool *)arg = record->kind == PROC_RECORD_END;
	return 0;
}

TEST(call_that_the_controller_restarts_has_its_result)
{
	build_hasty();
	struct proc_trace *trace = probing(PROC_TRACE_PTRACE, "a.out:leaf", 0);
	ATF_REQUIRE(proc_trace_add_syscalls(trace, "*nanosleep", NULL) > 0);
	launch(trace, ARGV("./hasty", "spawn"));
	for (bool has_ended = false; !has_ended;)
		ATF_REQUIRE(proc_trace_read(trace, -1, require_result, &has_ended) > 0);
	proc_trace_destroy(trace);
}

struct demander {
	struct reader reader;
	int sockets[2];
};

static struct proc_trace *launch_on_demand(uint64_t flags, struct demander *demander)
{
	*demander = (struct demander){ .reader.said = "" };
	REQUIRE_OK(socketpair(AF_UNIX, SOCK_STREAM, 0, demander->sockets));
	struct proc_trace *trace = probing(flags, "a.out:leaf:return", 0);
	launch(trace, ARGV("./hasty", "demand", format("%d", demander->sockets[1])));
	return trace;
}

static void demand_call(const struct demander *demander)
{
	char byte = 0;
	ATF_REQUIRE(write(demander->sockets[0], &byte, 1) == 1);
	ATF_REQUIRE(read(demander->sockets[0], &byte, 1) == 1);
}

/* The first call stops the trace. During the last batch, the command goes on to its end. */
static int outlast_command(void *arg, const struct proc_record *record)
{
	struct demander *demander = arg;
	take_record(&demander->reader, record);
	uint64_t call = record->kind == PROC_RECORD_PROBE ? record->values[0]->bits : UINT64_MAX;
	if (call < 2)
		demand_call(demander);
	if (call == 1)
		sh("while grep -q '^TracerPid:.[1-9]' /proc/%d/status; do sleep 0.01; done",
		   record->pid);
	return call == 0;
}

TEST(command_that_ends_as_the_trace_stops_has_all_its_records)
{
	build_hasty();
	FOR_EACH_ENGINE(flags) {
		struct demander demander;
		struct proc_trace *trace = launch_on_demand(*flags, &demander);
		while (!demander.reader.has_ended)
			ATF_REQUIRE(proc_trace_read(trace, -1, outlast_command, &demander) > 0);
		proc_trace_destroy(trace);
		ATF_REQUIRE_STREQ("leaf:return(0)=0 leaf:return(1)=2 leaf:return(2)=4 exit:0",
				  demander.reader.said);
	}
}

TEST(forked_host_leaves_the_trace_to_its_parent)
{
	build_hasty();
	FOR_EACH_ENGINE(flags) {
		struct demander demander;
		struct proc_trace *trace = launch_on_demand(*flags, &demander);
		ATF_REQUIRE(proc_trace_read(trace, -1, take_record, &demander.reader) == 1);
		demand_call(&demander);
		pid_t child = child_start();
		if (child == 0) {
			bool is_refused = proc_trace_read(trace, 0, take_record, &demander) < 0 &&
					  errno == EPERM;
			proc_trace_destroy(trace);
			_exit(!is_refused);
		}
		child_require_success(child);

		demand_call(&demander);
		const char *rest = read_all(trace);
		ATF_REQUIRE_STREQ("leaf:return(1)=2 leaf:return(2)=4 exit:0", rest);
	}
}

TEST(command_with_a_probe_that_cannot_match_runs_no_code)
{
	struct proc_trace *trace = probing(0, "libc:opendri", 0);
	pid_t pid = launch(trace, ARGV("touch", "touched"));
	struct reader reader = { "", false };
	for (int attempt = 0; attempt < 2; attempt++) {
		ATF_REQUIRE_ERRNO(ENOENT, proc_trace_read(trace, -1, take_record, &reader) == -1);
		REQUIRE_CONTAINS(proc_errmsg(), "did you mean opendir?");
	}
	proc_trace_destroy(trace);
	ATF_REQUIRE(kill(pid, 0) < 0 && access("touched", F_OK) < 0);
}

TEST(optional_probe_may_match_nothing)
{
	require_run("exit:0", probing(0, "libc:opendri", PROC_PROBE_OPTIONAL), ARGV("true"));
}

/* The padding makes the program too large to keep its names from the attach on. */
TEST(file_that_is_touched_before_the_start_keeps_its_probes)
{
	sh("{ seq 3000 | sed 's/.*/char pad& = 1;/'; "
	   "echo 'void mark(void) {} int main(void) { mark(); }'; } | gcc -o padded -x c -");
	struct proc_trace *trace = probing(PROC_TRACE_PTRACE, "a.out:mark", 0);
	struct proc_handle *handle =
		proc_open_command("./padded", ARGV("./padded"), NULL, NULL, NULL, NULL);
	sh("touch -d @1 padded");
	REQUIRE_OK(proc_trace_add_process(trace, handle));
	REQUIRE_OK(proc_trace_start(trace));
	const char *said = read_all(trace);
	ATF_REQUIRE_STREQ("mark exit:0", said);
}

static int read_again(void *trace, const struct proc_record *record)
{
	(void)record;
	ATF_REQUIRE_ERRNO(EDEADLK, proc_trace_read(trace, 0, read_again, trace) == -1);
	return 0;
}

TEST(calls_out_of_turn_are_refused)
{
	size_t descriptors = open_descriptors();
	struct proc_trace *trace = create(0, 0);
	ATF_REQUIRE_ERRNO(EINVAL, proc_trace_start(trace) == -1);
	ATF_REQUIRE_ERRNO(EINVAL, proc_trace_read(trace, 0, read_again, trace) == -1);
	ATF_REQUIRE_ERRNO(EPERM,
			  proc_trace_add_process(trace, attach(getpid(), PATTACH_RDONLY)) == -1);
	ATF_REQUIRE_EQ(0, proc_trace_add_syscalls(trace, "opne", NULL));

	struct proc_syscall_options options = { .size = sizeof(options) };
	options.copies[0] = (struct proc_copy){ .kind = PROC_COPY_FIXED, .max = PROC_MAX_COPY + 1 };
	ATF_REQUIRE_ERRNO(EINVAL, proc_trace_add_syscalls(trace, "read", &options) == -1);
	options.copies[0] = (struct proc_copy){ .kind = PROC_COPY_COUNTED, .count_arg = 6 };
	ATF_REQUIRE_ERRNO(EINVAL, proc_trace_add_syscalls(trace, "read", &options) == -1);
	options.copies[0] = (struct proc_copy){ .kind = PROC_COPY_RESULT };
	ATF_REQUIRE_ERRNO(EINVAL, proc_trace_add_syscalls(trace, "read", &options) == -1);

	launch(trace, ARGV("true"));
	ATF_REQUIRE_ERRNO(EBUSY, proc_trace_add_probe(trace, "main", NULL) == -1);
	ATF_REQUIRE(proc_trace_read(trace, -1, read_again, trace) > 0);
	read_all(trace);
	ATF_REQUIRE_EQ(descriptors, open_descriptors());
	ATF_REQUIRE_ERRNO(EINVAL, proc_trace_stop(NULL) == -1);
}

TEST(example_lists_the_files_that_children_open)
{
	example_build("opens");
	sh("echo >one; echo >'t\033wo'");
	ATF_REQUIRE_STREQ("one t\\033wo",
			  sh("./opens sh -c 'cat one missing | cat - t?wo >&2' 2>errors | "
			     "grep -v '^[/.]' | paste -sd ' '"));
}

ROOT_TEST(programs_that_are_closed_to_the_user_get_warnings)
{
	sh("cp /bin/true secret; chmod 711 secret; cp /usr/bin/id setuid; chmod 4755 setuid; "
	   "cp \"$BUILD_DIR/proctool\" .; chmod 755 .");
	const char *run =
		"setpriv --reuid 65534 --regid 65534 --clear-groups ./proctool truss -f -c "
		"-- sh -c './setuid -u; ./secret' 2>&1; true";
	const char *said = sh("%s", run);
	REQUIRE_CONTAINS(said, "65534\n");
	REQUIRE_CONTAINS(said, "runs a set-ID program without its privileges");
	REQUIRE_CONTAINS(said, "whose memory we may not read");
	ATF_REQUIRE(strstr(sh("./proctool truss -f -c -- ./setuid 2>&1"), "set-ID") == NULL);
}

TEST(pending_sigcont_survives_a_hold)
{
	build_hasty();
	FOR_EACH_ENGINE(flags)
		require_run("tail_calling:return(1)=4 exit:0",
			    probing(*flags, "a.out:tail_calling:return", 0),
			    ARGV("./hasty", "sigcont"));
}

TEST(controller_records_no_eintr_that_it_hides)
{
	build_hasty();
	struct proc_trace *trace = create(PROC_TRACE_PTRACE, 0);
	ATF_REQUIRE(proc_trace_add_syscalls(trace, "epoll_wait", NULL) > 0);
	launch(trace, ARGV("./hasty", "ignore"));
	const char *said = read_all(trace);
	REQUIRE_CONTAINS(said, "epoll_wait=1 exit:0");
	ATF_REQUIRE_MSG(strstr(said, format("=%d ", -EINTR)) == NULL, "%s", said);
}

TEST(page_that_was_readable_is_not_once_it_is_protected)
{
	build_hasty();
	for (size_t i = 0; i < COUNT(engines); i++) {
		const char *said =
			sh("proctool truss %s -t chdir -- ./hasty protect 2>&1", engines[i]);
		REQUIRE_CONTAINS(said, "chdir(\"/\") = 0");
		REQUIRE_CONTAINS(said, "<unreadable>) = -1 EFAULT");
	}
}

/* A floating-point argument needs a breakpoint, and the other probe gets a uprobe. */
ROOT_TEST(uprobe_of_another_tracer_takes_no_hit_silently)
{
	sh("gcc -g -O2 -pthread -o hasty \"$FIXTURES/trace/hasty.c\"");
	const char *both = "-a auto a.out:halve a.out:leaf -- ./hasty both";
	trace(0, both);
	struct target other = start_server("proctool trace -c a.out:halve -- ./hasty wait 2>other");
	const char *said = sh("proctool trace %s 2>&1; echo status $?", both);
	if (strstr(said, "`halve (x=0)") == NULL)
		REQUIRE_CONTAINS(said, "the trace is incomplete\nstatus 1");
	REQUIRE_CONTAINS(sh("proctool trace --ptrace %s 2>&1", both), "`halve (x=0)");
	fclose(other.input);
	ATF_REQUIRE_EQ(0, await_exit(&other));
}
