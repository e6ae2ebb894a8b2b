/* SPDX-License-Identifier: BSD-2-Clause */
/* What proctool stack tells of threads that are stuck. */
#include "locks/programs.h"
#include "support/cores.h"

#include <signal.h>
#include <sys/wait.h>

/* Each thread by the function of the fixture that it runs, as a core has no names of threads. */
#define ROLES                                                                                      \
	"def role: [.frames[].symbol // empty | select(test(\"^(in_|main$)\"))][-1] | "            \
	"ltrimstr(\"in_\"); "                                                                      \
	"(map({ key: (.tid | tostring), value: role }) | from_entries) as $roles | "

static char *take_stacks(const char *target, const char *filter)
{
	return sh("proctool stack --json %s >stacks && jq -rs '" ROLES "%s' stacks", target,
		  filter);
}

/* As ROLE:KIND:LOCK:OWNER. The offsets within `ring` differ between C libraries. */
static char *waits_in(const char *target)
{
	return take_stacks(
		target,
		"map(select(.waits_for != null and role != \"stdio\") | role + \":\" + "
		"(.waits_for | [.kind, (.symbol // (.address == env.HEAP | tostring) | "
		"sub(\"[+].*\"; \"\")), if .owner then $roles[.owner | tostring] // \"gone\" "
		"else \"-\" end] | join(\":\"))) | unique | join(\" \")");
}

static const char glibc_waits[] =
	"after_readers:write:being_read:- behind_ring:mutex:ring:ring1 heap:mutex:true:main "
	"inheriting:mutex:inheriting:main orphan:mutex:orphan:gone own:mutex:own:own "
	"plain:mutex:plain:main reader:read:written:main recursive:mutex:recursive:main "
	"retaken:mutex:retaken:main retaken_robust:mutex:retaken_robust:main "
	"ring0:mutex:ring:ring1 ring1:mutex:ring:ring2 ring2:mutex:ring:ring0 "
	"robust:mutex:robust:main standard:mutex:standard:main timed:mutex:timed:main "
	"writer:write:written_too:main";

/* Its plain mutexes and its read-write locks record no owner. */
static const char musl_waits[] =
	"after_readers:write:being_read:- behind_ring:mutex:ring:ring1 heap:mutex:true:- "
	"inheriting:mutex:inheriting:main orphan:mutex:orphan:- own:mutex:own:- "
	"plain:mutex:plain:- reader:read:written:- recursive:mutex:recursive:main "
	"retaken:mutex:retaken:- retaken_robust:mutex:retaken_robust:main "
	"ring0:mutex:ring:ring1 ring1:mutex:ring:ring2 ring2:mutex:ring:ring0 "
	"robust:mutex:robust:main standard:mutex:standard:- timed:mutex:timed:- "
	"writer:write:written_too:-";

static void require_equal(const char *expected, const char *actual)
{
	ATF_REQUIRE_STREQ(expected, actual);
}

static void await_sleep(void)
{
	sh("while grep -q '^State:.[^S]' /proc/$PID/task/*/status; do :; done");
}

/* The first stop turns each timed wait into restart_syscall, so look twice. */
static void require_waits(const char *compiler, const char *expected)
{
	build_program(compiler, "stuck");
	struct target target = start_stuck("./stuck");
	require_equal(expected, waits_in("-p $PID"));
	await_sleep();
	require_equal(expected, waits_in("-p $PID --depth 9"));
	target_stop(&target);
}

TEST(locks_and_owners_are_found_in_stripped_glibc)
{
	require_waits(gcc_with_stripped_glibc(), glibc_waits);
}

TEST(locks_and_owners_are_found_in_static_glibc)
{
	require_waits("gcc -static", glibc_waits);
}

TEST(locks_and_owners_are_found_32)
{
	require_waits("gcc -m32", glibc_waits);
}

TEST(musl_has_owners_only_where_it_records_them)
{
	require_waits("musl-gcc", musl_waits);
	require_waits("musl-gcc -static", musl_waits);
}

TEST(waiter_that_has_been_handed_its_mutex_is_no_deadlock)
{
	build_program("musl-gcc", "handed");
	struct target target = start_stuck("./handed");
	REQUIRE_PRINTS("[null,null]\n[null,null]",
		       "proctool stack --json -p $PID | jq -c '[.waits_for, .deadlock]'");
	target_stop(&target);
}

static struct target start(void)
{
	build_program("gcc", "stuck");
	return start_stuck("./stuck");
}

static char *activities(const char *target)
{
	return take_stacks(target, "map(select(role | test(\"^(plain|poll|sleep|timed)$\")) | "
				   "\"\\(role):\\(.state):\\(.syscall)\") | unique | join(\" \")");
}

static const char *activities_in_state(const char *state)
{
	return format("plain:%s:futex poll:%s:poll sleep:%s:clock_nanosleep timed:%s:futex", state,
		      state, state, state);
}

TEST(state_and_call_are_those_from_before_any_stop)
{
	struct target target = start();
	require_equal(activities_in_state("sleeping"), activities("-p $PID"));
	await_sleep();
	require_equal(activities_in_state("sleeping"), activities("-p $PID"));

	await_sleep();
	ATF_REQUIRE(kill(target.pid, SIGSTOP) == 0);
	ATF_REQUIRE(waitpid(target.pid, NULL, WUNTRACED) == target.pid);
	sh("while grep -q '^State:.[^T]' /proc/$PID/task/*/status; do :; done");
	require_equal(activities_in_state("stopped"), activities("-p $PID"));
	target_stop(&target);
}

TEST(running_thread_is_in_no_call)
{
	sh("echo 'int main(void) { prctl(0x59616d61, -1L); puts(\"\"); fflush(0); for (;;); }' | "
	   "gcc -include stdio.h -include sys/prctl.h -o spin -x c -");
	struct target target = start_stuck("./spin");
	REQUIRE_PRINTS("running null null", "proctool stack -p $PID --json | jq -r '\"\\(.state) "
					    "\\(.syscall) \\(.waits_for)\"'");
	target_stop(&target);
}

static char *tid_of(const char *name)
{
	return sh("grep -lx %s /proc/$PID/task/*/comm | cut -d/ -f5 | sort -n", name);
}

TEST(each_cycle_is_named_without_those_who_wait_behind_it)
{
	struct target target = start();
	require_equal("own:own ring0:ring0,ring1,ring2 ring1:ring0,ring1,ring2 "
		      "ring2:ring0,ring1,ring2",
		      take_stacks("-p $PID",
				  "map(select(.deadlock) | role + \":\" + (.deadlock | "
				  "map($roles[tostring]) | sort | join(\",\"))) | sort | "
				  "join(\" \")"));

	await_sleep();
	const char *text = sh("proctool stack -p %s --depth 1", tid_of("ring2"));
	const char *own = tid_of("own");
	REQUIRE_CONTAINS(text, format("\ndeadlock: thread %s -> thread %s\n", own, own));
	REQUIRE_CONTAINS(text, format("thread %s -> thread %s", tid_of("ring0"), tid_of("ring1")));
	REQUIRE_CONTAINS(text,
			 format("  thread %s waits for the mutex stuck`ring, held by thread %s",
				tid_of("ring2"), tid_of("ring0")));
	REQUIRE_CONTAINS(text, ", which has ended or is in another process\n");
	REQUIRE_CONTAINS(text, "(stdio)\n  sleeping in futex\n  waits for the C library's lock ");
	target_stop(&target);
}

TEST(equal_stacks_are_printed_once)
{
	struct target target = start();
	const char *plain = tid_of("plain");
	const char *text = sh("proctool stack -p $PID --group | tee text");
	REQUIRE_CONTAINS(text, "3 threads: ");
	REQUIRE_PRINTS("1", "grep -c 'stuck.in_plain' text");

	require_equal(plain, take_stacks("-p $PID --group",
					 "map(select(.count > 1) | .threads[].tid) | sort[]"));
	REQUIRE_PRINTS(sh("ls /proc/$PID/task | wc -l"), "jq -s 'map(.count) | add' stacks");
	target_stop(&target);
}

TEST(core_tells_the_same)
{
	struct target target = start();
	core_by_death(&target, SIGABRT, "dump");
	require_equal(glibc_waits, waits_in("--core dump"));
	require_equal(activities_in_state("null"), activities("--core dump"));
}

/* The ids in its locks mean other threads to us, or none. */
ROOT_TEST(owners_in_a_pid_namespace_have_our_ids)
{
	build_program("gcc", "stuck");
	struct target target = start_stuck("unshare --pid --kill-child --mount-proc ./stuck");
	char *expected = strdup(glibc_waits);
	char *gone = strstr(expected, "gone");
	memmove(gone + 1, gone + strlen("gone"), strlen(gone) - strlen("gone") + 1);
	*gone = '-';
	require_equal(expected, waits_in("-p $(pgrep -P $PID)"));
	free(expected);
	target_stop(&target);
}

TEST(generated_code_without_a_perf_map_gets_advice)
{
	sh("echo 'function spin() { for (let i = 0; ; i++) if (i == 1e8) "
	   "require(\"fs\").writeSync(1, \"hot\\\\n\"); } spin()' >spin.js");
	sh("echo 'int main(int n, char **v) { prctl(0x59616d61, -1L); execvp(v[1], v + 1); }' | "
	   "gcc -include unistd.h -include sys/prctl.h -o allow -x c -");
	struct target target = start_stuck("./allow node spin.js");

	/* It leaves compiled code for a moment, to print. */
	sh("until proctool stack -p $PID 2>advice | grep unmapped; do :; done");
	REQUIRE_CONTAINS(sh("cat advice"), "start node with --perf-basic-prof");
	target_stop(&target);

	target = start();
	REQUIRE_PRINTS("", "proctool stack -p $PID 2>&1 >/dev/null");
	target_stop(&target);
}
