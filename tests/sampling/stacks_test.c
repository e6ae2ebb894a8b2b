/* SPDX-License-Identifier: BSD-2-Clause */
/* What a sample holds: its stack and its names, as of its time. */
#include <fnmatch.h>
#include <sys/wait.h>

#include "sampling/session.h"

#define WHOLE_STACK                                                                                \
	"spinner;spinner`_start;*;spinner`main;spinner`serve;spinner`obey;spinner`repeat;"         \
	"spinner`burn;*"

static void require_ends(const struct session *session, const char *pattern,
			 enum proc_stack_end end)
{
	for (const struct kept_sample *at = session->samples;
	     at < session->samples + session->count; at++)
		ATF_REQUIRE_MSG(fnmatch(pattern, at->stack, 0) != 0 || at->end == end,
				"%s ends with %d", at->stack, at->end);
}

static void require_whole_stacks(const char *flags)
{
	spinner_build(flags);
	struct session *session = session_start("./spinner", 0);
	session_run(session, "spin 60");
	session_end(session);
	REQUIRE_TIME(session, WHOLE_STACK, 60);
	ATF_REQUIRE_EQ(samples_like(session, "*`burn;*"), samples_like(session, WHOLE_STACK));
	require_ends(session, WHOLE_STACK, PROC_STACK_COMPLETE);
	ATF_REQUIRE(session->status.cpu_time >= 60000000);
	ATF_REQUIRE(session->status.cpu_time != PROC_UNKNOWN);
	ATF_REQUIRE_EQ(0, session->status.lost_changes + session->status.detached);
}

TEST(stacks_are_whole)
{
	require_whole_stacks("");
}

TEST(stacks_are_whole_32)
{
	require_whole_stacks("-m32");
}

TEST(stack_deeper_than_its_copy_says_so)
{
	spinner_build("");
	struct session *session = session_start("./spinner", 4096);
	session_run(session, "descend 20 40");
	session_end(session);
	ATF_REQUIRE_EQ(4096, session->status.stack_size);
	REQUIRE_TIME(session, "spinner;spinner`descend;*`burn;*", 40);
	require_ends(session, "*`burn;*", PROC_STACK_TRUNCATED);
}

TEST(default_copy_holds_a_deep_stack)
{
	spinner_build("");
	struct session *session = session_start("./spinner", 0);
	session_run(session, "descend 12 40");
	session_end(session);
	REQUIRE_TIME(session, "*`main;*`descend;*`burn;*", 40);
}

static void build_plugins(void)
{
	sh("for name in first other; do gcc -O1 -shared -fPIC -DNAME=$name -o $name.so "
	   "\"$FIXTURES/sampling/plugin.c\"; done");
}

/* Nothing is read until the process has exited. The two libraries take the same address. */
TEST(names_are_those_of_the_time)
{
	spinner_build("");
	build_plugins();
	struct session *session = session_start("./spinner", 4096);
	target_ask(&session->spinner, "load ./first.so 40");
	target_ask(&session->spinner, "name renamed");
	target_ask(&session->spinner, "load ./other.so 40");
	session_end(session);
	REQUIRE_TIME(session, "spinner;*`use_library;*;first.so`first;*", 40);
	REQUIRE_TIME(session, "renamed;*`use_library;*;other.so`other;*", 40);
	ATF_REQUIRE_EQ(0, samples_like(session, "renamed;*first*"));
	ATF_REQUIRE_EQ(0, samples_like(session, "spinner;*other*"));
}

TEST(file_that_is_deleted_after_a_read_keeps_its_names)
{
	spinner_build("");
	sh("cp spinner brief");
	struct session *session = session_start("./spinner", 4096);
	session_run(session, "exec ./brief");
	ATF_REQUIRE_EQ(1, proc_sampler_read(session->sampler, 0, keep_sample, session));
	ATF_REQUIRE(unlink("brief") == 0);
	target_ask(&session->spinner, "spin 40");
	session_end(session);
	REQUIRE_TIME(session, "brief;*;brief`burn;*", 40);
}

TEST(lost_changes_give_no_wrong_name)
{
	spinner_build("");
	build_plugins();
	struct session *session = session_start("./spinner", 4096);
	session_run(session, "load ./first.so 40");
	target_ask(&session->spinner, "name unheard");
	spinner_pin(&session->spinner);
	target_ask(&session->spinner, "map 12000");
	target_ask(&session->spinner, "load ./other.so 40");
	pid_t child = number_in(target_ask(&session->spinner, "fork"));
	target_ask(&session->spinner, "spin 10");
	ATF_REQUIRE_EQ(1, proc_sampler_read(session->sampler, 0, keep_sample, session));
	size_t before = session->count;
	session_run(session, "spin 60");
	session_end(session);

	ATF_REQUIRE(session->status.lost_changes > 0);
	REQUIRE_TIME(session, "spinner;*first.so`first;*", 40);
	ATF_REQUIRE_EQ(0, samples_like(session, "unheard;*first*"));
	ATF_REQUIRE_EQ(child, session->samples[before].pid);
	REQUIRE_TIME(session, "unheard;*`main;*`burn;*", 60);
}

ROOT_TEST(time_in_the_kernel_has_both_stacks)
{
	spinner_build("");
	struct session *session = session_start("./spinner", 0);
	session_run(session, "read 60");
	session_end(session);
	ATF_REQUIRE(session->status.kernel_problem == NULL);
	REQUIRE_TIME(session, "*`main;*`read_zeroes;libc.so.6`*read*;|;*;vfs_read;*", 60);
}

/* Where one program calls execv(), the other has a function that never runs. */
ROOT_TEST(exec_gives_no_frame_of_the_wrong_program)
{
	spinner_build("-static");
	sh("echo '.globl _start; never: .fill 0x100000, 1, 0x90; .size never, . - never; "
	   ".type never, @function; _start: mov $60, %%eax; syscall' | as -o decoy.o && "
	   "ld -o decoy decoy.o");
	struct session *session = session_prepare("./spinner", 4096);
	struct target shell =
		target_start("sh -c 'read go; for i in $(seq 50); do ./spinner ./decoy; done; :'");
	proc_sampler_destroy(session->sampler);
	struct proc_sampler_options options = { .size = sizeof(options),
						.hertz = 4000,
						.stack_size = 4096 };
	session->sampler = proc_sampler_create(&options);
	REQUIRE_OK(proc_sampler_add_process(session->sampler, shell.pid, 0));
	dprintf(fileno(shell.input), "go\n");
	session_end(session);
	target_stop(&shell);
	ATF_REQUIRE(samples_like(session, "decoy;|;*execve*") > 0);
	ATF_REQUIRE_EQ(0, samples_like(session, "*`never;*"));
}

TEST(generated_code_waits_for_its_jitdump)
{
	spinner_build("");
	struct session *session = session_start("./spinner", 4096);
	session_run(session, "generate early 40");
	session_run(session, "generate middle 1");
	session_run(session, "flush");
	while (samples_like(session, "*`early;*") == 0)
		ATF_REQUIRE_EQ(1, proc_sampler_read(session->sampler, -1, keep_sample, session));

	/* These are named only at the exit, long after the recording has moved on. */
	session_run(session, "generate late 40");
	session_run(session, "spin 900");
	ATF_REQUIRE_EQ(0, samples_like(session, "*`late;*"));
	struct proc_sampler_status status = { .size = sizeof(status) };
	REQUIRE_OK(proc_sampler_get_status(session->sampler, &status));
	session_end(session);
	ATF_REQUIRE(status.waiting >= samples_like(session, "*`late;*"));
	ATF_REQUIRE_EQ(0, session->status.waiting);
	REQUIRE_TIME(session, "*`early;*", 40);
	REQUIRE_TIME(session, "*`late;*", 40);
	ATF_REQUIRE(samples_like(session, "*`middle;*") < 10);
}

TEST(stop_gives_the_samples_that_wait_for_a_jitdump)
{
	spinner_build("");
	struct session *session = session_start("./spinner", 4096);
	session_run(session, "generate untold 40");
	REQUIRE_OK(proc_sampler_stop(session->sampler));
	while (proc_sampler_read(session->sampler, -1, keep_sample, session) > 0)
		continue;
	REQUIRE_TIME(session, "*`use_generated_code;*`[?];*", 40);
	session_end(session);
}

TEST(example_folds_samples)
{
	example_build("fold");
	spinner_build("");
	uint64_t burn = strtoull(sh("nm spinner | grep -w burn"), NULL, 16);
	sh("objcopy -N burn --redefine-sym 'repeat=a;b' spinner");
	struct target spinner = spinner_start("./spinner");
	struct target fold = target_start("./fold %d >folded", spinner.pid);
	while (number_in(sh("grep -sc main folded || :")) == 0)
		target_ask(&spinner, "spin 50");
	target_ask(&spinner, "descend 100 40");
	target_stop(&spinner);

	int status;
	ATF_REQUIRE(waitpid(fold.pid, &status, 0) == fold.pid && status == 0);
	sh("grep -q '^spinner;spinner`_start;.*;spinner`obey;spinner`a?b;spinner`%#" PRIx64
	   "$' folded",
	   burn);
	sh("grep -q '^spinner;.incomplete.;spinner`descend;' folded");
	REQUIRE_CONTAINS(sh("! ./fold %d 2>&1", spinner.pid), "fold: no such process");
}
