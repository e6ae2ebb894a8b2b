/* SPDX-License-Identifier: BSD-2-Clause */
/* Starting the targets in tests/fixtures/control, and running them under control. */
#ifndef TESTS_CONTROL_SUBJECTS_H
#define TESTS_CONTROL_SUBJECTS_H

#include <signal.h>
#include <sys/wait.h>

#include "support/support.h"

#define CC_64 "gcc"
#define CC_32 "gcc -m32 -fno-pie -no-pie"

/* Defines NAME and NAME_32 over a body that has `cc`. */
#define TEST_BOTH(name)                                                                            \
	static void name##_with(const char *cc);                                                   \
	TEST(name)                                                                                 \
	{                                                                                          \
		name##_with(CC_64);                                                                \
	}                                                                                          \
	TEST(name##_32)                                                                            \
	{                                                                                          \
		name##_with(CC_32);                                                                \
	}                                                                                          \
	static void name##_with(const char *cc)

/* Requires that a call gives `result`, with this errno and an explanation that has `words`. */
#define REQUIRE_FAILS(call, result, error, words)                                                  \
	do {                                                                                       \
		errno = 0;                                                                         \
		ATF_REQUIRE_MSG((call) == (result), "%s did not fail as it should", #call);        \
		int actual = errno;                                                                \
		ATF_REQUIRE_MSG(actual == (error), "%s: errno %d: %s", #call, actual,              \
				proc_errmsg());                                                    \
		REQUIRE_CONTAINS(proc_errmsg(), words);                                            \
	} while (0)

#define REQUIRE_COUNT(expected, actual) REQUIRE_HEX(expected, actual)

/* Builds fixtures/control/NAME.c as ./NAME. */
void build(const char *cc, const char *name);

/* The same, and then becomes an ordinary user. Returns the program's full path. */
char *build_for_ordinary_user(const char *cc, const char *name);

/* Builds fixtures/control/plugin.c as ./libNAME.so, and returns its full path. */
char *build_plugin(const char *cc, const char *name, int value);

/* Starts a command, and waits until it is ready. */
struct target start(const char *command);

/* The same for a target whose tracer will not be its ancestor, or cannot tell Yama so. */
struct target start_for_any_tracer(const char *command);

/* Whether Yama is at scope 1. */
bool yama_wants_ancestors(void);

/* Returns the wait status of its end, and closes its pipes. */
int await_status(struct target *target);

/* Sends an empty line. */
void nudge(struct target *target);

/* Runs a command without a shell; its words have single spaces between them. */
struct proc_handle *create(const char *command);

uint64_t break_at(struct proc_handle *handle, const char *object, const char *symbol);

/* Sets breakpoints on stepped() and emulated(). */
void break_on_calls(struct proc_handle *handle);

/* Continues, and requires that the next stop is of this kind. */
void run_to(struct proc_handle *handle, int why, int what);

/* Continues, and requires a hit at `addr`. */
void run_to_breakpoint(struct proc_handle *handle, uint64_t addr);

struct tally {
	unsigned hits;
	unsigned execs;
	unsigned signals[NSIG];
	int status; /* at the end */
};

/* Counts the current stop, and goes on to the next. Returns false at the end. */
bool run_one(struct proc_handle *handle, struct tally *tally);

/* Runs a stopped target to its end. The first stop is not counted. */
struct tally run_to_end(struct proc_handle *handle);

/* Returns a field of /proc/PID/status, such as "State". */
char *status_field(pid_t pid, const char *name);

/* Returns /proc/TID/syscall. Under Yama, only an ancestor may read it, which `cat` is not. */
char *syscall_line(pid_t tid);

/* Waits until every thread's state is one of these letters. */
void await_states(pid_t pid, const char *letters);

/* Requires that the caller has no child of any kind. */
void require_no_children(void);

/* Returns the pid of the controller that traces `pid`. */
pid_t tracer_of(pid_t pid);

#endif
