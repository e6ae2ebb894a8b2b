/* SPDX-License-Identifier: BSD-2-Clause */
/* Tracing a command, while memory or descriptors run short. */
#include <sys/wait.h>

#include "fault_injection/sweep.h"

struct tally {
	int64_t results;
	size_t calls;
	bool has_loss;
	bool has_ended;
};

static int count(void *arg, const struct proc_record *record)
{
	struct tally *tally = arg;
	tally->results += record->kind == PROC_RECORD_PROBE ? record->result : 0;
	tally->calls += record->kind == PROC_RECORD_SYSEXIT;
	tally->has_loss |=
		record->kind == PROC_RECORD_WARNING && record->warning == PROC_WARNING_LOSS;
	tally->has_ended = record->kind == PROC_RECORD_END;
	return 0;
}

static int run(struct proc_trace *trace, struct tally *tally)
{
	static char *const argv[] = { "./hasty", "fork", NULL };
	const struct proc_options lazy = { .size = sizeof(lazy), .flags = PATTACH_LAZY };
	if (proc_trace_add_probe(trace, "a.out:split:return", NULL) != 0 ||
	    proc_trace_add_syscalls(trace, "exit_group", NULL) < 0)
		return -1;
	struct proc_handle *handle = proc_open_command(argv[0], argv, NULL, NULL, NULL, &lazy);
	if (handle == NULL || proc_trace_add_process(trace, handle) != 0 ||
	    proc_trace_start(trace) != 0)
		return -1;
	while (!tally->has_ended)
		if (proc_trace_read(trace, -1, count, tally) < 0)
			return -1;
	return 0;
}

static int trace_command(void)
{
	const struct proc_trace_options options = {
		.size = sizeof(options), .flags = PROC_TRACE_CHILDREN | PROC_TRACE_PTRACE
	};
	struct tally tally = { 0 };
	struct proc_trace *trace = proc_trace_create(&options);
	int result = trace != NULL ? run(trace, &tally) : -1;
	proc_trace_destroy(trace);
	bool is_whole = tally.results == 11 + 12 && tally.calls == 2;
	return result != 0 ? result
			   : say(is_whole || tally.has_loss ? "whole, or says not" : "short");
}

/* A command that a failed trace has let go ends by itself. */
static void reap(void)
{
	while (wait(NULL) > 0)
		continue;
}

TEST(trace_is_whole_or_says_that_it_is_not)
{
	sh("gcc -O2 -static -pthread -o hasty \"$FIXTURES/trace/hasty.c\" 2>warnings");
	sweep((struct sweep){ trace_command, TRUTHS("whole"), .after = reap });
}
