/* SPDX-License-Identifier: BSD-2-Clause */
#include "fault_injection/sweep.h"

#include <sched.h>
#include <stdarg.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "fault_injection/shortage.h"
#include "support/host.h"

#define ANSWER_SIZE 65536

struct trial {
	enum shortage_kind kind;
	long granted;
};

struct holdings {
	long heap;
	long pages;
	size_t descriptors;
};

static char answer[ANSWER_SIZE];
static size_t answer_length;
static char usual[ANSWER_SIZE];

int say(const char *pattern, ...)
{
	va_list args;
	va_start(args, pattern);
	answer_length +=
		vsnprintf(answer + answer_length, ANSWER_SIZE - answer_length, pattern, args);
	va_end(args);
	ATF_REQUIRE(answer_length < ANSWER_SIZE);
	return 0;
}

static const char *name_of(struct trial trial)
{
	static const char *const kinds[] = { "one allocation", "all allocations", "one open",
					     "all descriptors" };
	return format("with %s refused after %ld", kinds[trial.kind], trial.granted);
}

static void run(void (*step)(void))
{
	if (step != NULL)
		step();
}

/* Gives 0 or an errno. */
static int attempt(const struct sweep *sweep)
{
	answer_length = 0;
	answer[0] = '\0';
	errno = 0;
	return sweep->work() == 0 ? 0 : errno != 0 ? errno : EINVAL;
}

/* Shows the first line that differs. */
static void require_usual(struct trial trial, const char *when)
{
	size_t line = 0;
	for (size_t i = 0; answer[i] == usual[i] && answer[i] != '\0'; i++)
		line = answer[i] == '\n' ? i + 1 : line;
	ENSURE(strcmp(answer, usual) == 0, "%s, the answer %s has \"%.*s\" for \"%.*s\"",
	       name_of(trial), when, (int)strcspn(answer + line, "\n"), answer + line,
	       (int)strcspn(usual + line, "\n"), usual + line);
}

static void require_clean_failure(struct trial trial, int error)
{
	bool of_memory = trial.kind == ONE_ALLOCATION || trial.kind == ALL_ALLOCATIONS;
	ENSURE(error == (of_memory ? ENOMEM : EMFILE), "%s, the error is \"%s\": %s",
	       name_of(trial), strerror(error), proc_errmsg());
	ENSURE(strstr(proc_errmsg(), of_memory ? "memory" : "open files") != NULL ||
		       strstr(proc_errmsg(), "short") != NULL,
	       "%s, the sentence is: %s", name_of(trial), proc_errmsg());
}

static void empty_cache(void)
{
	proc_set_cache_limit(proc_set_cache_limit(0));
}

static struct holdings holdings(void)
{
	return (struct holdings){ shortage_heap_held(), shortage_pages_held(), open_descriptors() };
}

/* The kernel counts a thread for a moment after it has been joined. */
static void require_alone(struct trial trial)
{
	for (int turn = 0; host_figure("/proc/self/status", "Threads:") > 1; turn++) {
		ENSURE(turn < 1000000, "%s, a thread is left", name_of(trial));
		sched_yield();
	}
	siginfo_t info;
	ENSURE(waitid(P_ALL, 0, &info, WEXITED | WNOHANG | __WALL) < 0, "%s, a process is left",
	       name_of(trial));
}

/* Returns whether anything was refused, and gives what the process has gained. */
static bool try(const struct sweep *sweep, struct trial trial, struct holdings *gain)
{
	struct holdings start = holdings();
	run(sweep->before);
	proc_getpid(NULL); /* leaves a sentence that cannot pass for a shortage's */
	shortage_begin(trial.kind, trial.granted);
	int error = attempt(sweep);
	bool refused = shortage_end();
	if (error != 0)
		require_clean_failure(trial, error);
	else
		require_usual(trial, "at once");
	ENSURE(refused || error == 0, "%s, which is ample: %s", name_of(trial), proc_errmsg());

	ENSURE(attempt(sweep) == 0, "%s, a retry fails: %s", name_of(trial), proc_errmsg());
	require_usual(trial, "to a retry");
	run(sweep->after);
	empty_cache();
	require_alone(trial);

	struct holdings end = holdings();
	*gain = (struct holdings){ end.heap - start.heap, end.pages - start.pages,
				   end.descriptors - start.descriptors };
	run(sweep->check);
	return refused;
}

/* libc keeps a few blocks for good, such as those of a thread's stack; a leak comes every time. */
static bool try_without_leak(const struct sweep *sweep, struct trial trial)
{
	struct holdings gain;
	bool refused = try(sweep, trial, &gain);
	if (gain.heap > 0)
		try(sweep, trial, &gain);
	ENSURE(gain.heap <= 0 && gain.pages == 0 && gain.descriptors == 0,
	       "%s, the heap grows by %ld, the pages by %ld and the descriptors by %zu",
	       name_of(trial), gain.heap, gain.pages, gain.descriptors);
	return refused;
}

static void learn_usual(const struct sweep *sweep)
{
	run(sweep->before);
	REQUIRE_OK(attempt(sweep));
	run(sweep->after);
	empty_cache();
	run(sweep->check);

	memcpy(usual, answer, sizeof(usual));
	for (const char *const *truth = sweep->truths; *truth != NULL; truth++)
		REQUIRE_CONTAINS(usual, *truth);
}

void sweep(struct sweep sweep)
{
	REQUIRE_OK(atexit(shortage_show_refusal)); /* a sweep that passes ends with none */
	REQUIRE_OK(prctl(PR_SET_CHILD_SUBREAPER, 1));
	learn_usual(&sweep);
	for (enum shortage_kind kind = 0; kind < SHORTAGE_KINDS; kind++) {
		struct trial trial = { kind, 0 };
		while (try_without_leak(&sweep, trial))
			trial.granted++;
		printf("all goes well %s\n", name_of(trial));
		ATF_REQUIRE(trial.granted > 0 || kind == ONE_OPEN);
	}
}
