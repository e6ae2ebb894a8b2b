/* SPDX-License-Identifier: BSD-2-Clause */
/* Which threads and processes are sampled, and when the sampling ends. */
#include <pthread.h>

#include "sampling/session.h"
#include "support/forks.h"

/* Small enough for all samples of a case to fit in the rings. */
#define STACK_SIZE 1024

static size_t count_threads(const struct session *session, const char *function)
{
	size_t count = 0;
	for (size_t i = 0; i < session->count; i++) {
		const struct kept_sample *sample = &session->samples[i];
		bool is_first = strstr(sample->stack, function) != NULL;
		for (const struct kept_sample *earlier = session->samples;
		     is_first && earlier < sample; earlier++)
			is_first = earlier->tid != sample->tid ||
				   strstr(earlier->stack, function) == NULL;
		count += is_first;
	}
	return count;
}

static struct session *prepare(void)
{
	spinner_build("");
	return session_prepare("./spinner", STACK_SIZE);
}

static void add(const struct session *session, pid_t pid)
{
	REQUIRE_OK(proc_sampler_add_process(session->sampler, pid, 0));
}

/* The chains are still growing as the sampler attaches. */
TEST(hundreds_of_threads_are_sampled_once_each)
{
	struct session *session = prepare();
	target_ask(&session->spinner, "chains 4 50");
	add(session, session->spinner.pid);
	session_run(session, "turns 200 8");
	session_end(session);
	ATF_REQUIRE_EQ(200, count_threads(session, "`worker;"));
	REQUIRE_TIME(session, "*`worker;*", 1600);
}

/* Its creator was running at the attach, so this thread is given a second set of events. */
TEST(thread_of_doubtful_descent_is_sampled_once)
{
	struct session *session = prepare();
	target_ask(&session->spinner, "busy");
	add(session, session->spinner.pid);
	session_run(session, "chains 1 1");
	session_run(session, "turns 1 200");
	session_end(session);
	REQUIRE_TIME(session, "*`worker;*", 200);
}

TEST(thread_id_stands_for_its_process)
{
	struct session *session = prepare();
	pid_t pid = session->spinner.pid;
	target_ask(&session->spinner, "chains 1 1");
	add(session, number_in(sh("ls /proc/%d/task | grep -vx %d", pid, pid)));
	session_run(session, "spin 40");
	session_end(session);
	REQUIRE_TIME(session, "*`main;*`burn;*", 40);
	ATF_REQUIRE_EQ(pid, session->samples[0].pid);
}

TEST(process_outlives_its_main_thread)
{
	struct session *session = prepare();
	target_ask(&session->spinner, "leave");
	sh("until grep -q zombie /proc/%d/status; do :; done", session->spinner.pid);
	add(session, session->spinner.pid);
	session_run(session, "spin 40");
	session_end(session);
	REQUIRE_TIME(session, "*;spinner`burn;*", 40);
}

TEST(exec_by_another_thread_is_followed)
{
	struct session *session = prepare();
	sh("cp spinner next");
	target_ask(&session->spinner, "chains 1 1");
	add(session, session->spinner.pid);
	session_run(session, "spin 20");
	session_run(session, "leave");
	session_run(session, "exec ./next");
	session_run(session, "spin 40");
	session_end(session);
	REQUIRE_TIME(session, "next;*;next`burn;*", 40);
	ATF_REQUIRE_EQ(0, session->status.detached);
}

TEST(process_that_is_added_twice_is_sampled_once)
{
	struct session *session = prepare();
	add(session, session->spinner.pid);
	size_t descriptors = open_descriptors();
	add(session, session->spinner.pid);
	ATF_REQUIRE_EQ(descriptors, open_descriptors());
	add(session, session_run(session, "fork"));
	session_run(session, "spin 100");
	session_end(session);
	REQUIRE_TIME(session, "*`burn;*", 100);
}

TEST(child_is_followed_after_its_parent_has_exited)
{
	struct session *session = prepare();
	add(session, session->spinner.pid);
	pid_t child = session_run(session, "orphan");
	sh("until grep -q zombie /proc/%d/status; do :; done", session->spinner.pid);
	session_run(session, "spin 40");
	session_end(session);
	REQUIRE_TIME(session, "spinner;*`burn;*", 40);
	ATF_REQUIRE_EQ(child, session->samples[session->count - 1].pid);
}

TEST(sampling_ends_with_the_last_process)
{
	struct session *session = prepare();
	struct target first = spinner_start("./spinner");
	add(session, first.pid);
	add(session, session->spinner.pid);
	target_stop(&first);
	ATF_REQUIRE_EQ(1, proc_sampler_read(session->sampler, -1, keep_sample, session));
	session_run(session, "spin 40");
	session_end(session);
	REQUIRE_TIME(session, "*`burn;*", 40);
}

TEST(sampling_can_start_at_the_exec)
{
	struct session *session = prepare();
	sh("cp spinner next");
	REQUIRE_OK(proc_sampler_add_process(session->sampler, session->spinner.pid,
					    PROC_SAMPLE_FROM_EXEC));
	session_run(session, "spin 20");
	session_run(session, "exec ./next");
	session_run(session, "spin 40");
	session_end(session);
	ATF_REQUIRE_EQ(0,
		       samples_like(session, "*`burn;*") - samples_like(session, "next;*`burn;*"));
	REQUIRE_TIME(session, "next;*;next`burn;*", 40);
}

/* Each program execs the next at once, so some attaches fall within an exec. */
TEST(process_can_be_added_as_it_execs)
{
	struct session *session = prepare();
	for (int i = 0; i < 20; i++) {
		struct target chain =
			target_start("./spinner ./spinner ./spinner ./spinner ./spinner");
		add(session, chain.pid);
		target_line(&chain);
		target_ask(&chain, "spin 5");
		target_stop(&chain);
	}
	session_end(session);
	REQUIRE_TIME(session, "*;spinner`main;*;spinner`burn;*", 100);
	ATF_REQUIRE_EQ(samples_like(session, "*`burn;*"), samples_like(session, "*`main;*`burn;*"));
}

ROOT_TEST(process_in_a_pid_namespace_has_our_numbers)
{
	spinner_build("");
	struct session *session =
		session_prepare("unshare --pid --fork --mount-proc ./spinner", STACK_SIZE);
	pid_t pid =
		number_in(sh("grep -l '^PPid:\t%d$' /proc/*/status 2>&1 | sed -n 's|^/proc/||p'",
			     session->spinner.pid));
	add(session, pid);
	session_run(session, "spin 40");
	session_end(session);
	REQUIRE_TIME(session, "*;spinner`burn;*", 40);
	ATF_REQUIRE_EQ(pid, session->samples[0].pid);
}

ROOT_TEST(setuid_exec_is_counted)
{
	struct session *session = prepare();
	sh("cp spinner other && chown %d other && chmod u+s other", NOBODY);
	add(session, session->spinner.pid);
	session_run(session, "exec ./other");
	while (proc_sampler_read(session->sampler, -1, keep_sample, session) > 0)
		continue;
	ATF_REQUIRE_STREQ("done", target_ask(&session->spinner, "spin 1"));
	session_end(session);
	ATF_REQUIRE_EQ(1, session->status.detached);
}

static int keep_and_stop(void *session, const struct proc_sample *sample)
{
	struct proc_sampler *sampler = ((struct session *)session)->sampler;
	ATF_REQUIRE_ERRNO(EBUSY, proc_sampler_read(sampler, 0, keep_sample, session) == -1);
	return keep_sample(session, sample) == 0;
}

TEST(visit_can_stop_the_sampling_and_loses_nothing)
{
	struct session *session = prepare();
	add(session, session->spinner.pid);
	target_ask(&session->spinner, "spin 40");
	ATF_REQUIRE_EQ(1, proc_sampler_read(session->sampler, -1, keep_and_stop, session));
	ATF_REQUIRE_EQ(1, session->count);
	ATF_REQUIRE_ERRNO(EINVAL, proc_sampler_add_process(session->sampler, getpid(), 0) == -1);
	session_run(session, "descend 1 20");
	session_end(session);
	REQUIRE_TIME(session, "*`burn;*", 40);
	ATF_REQUIRE_EQ(0, samples_like(session, "*descend*"));
}

TEST(forked_child_of_the_host_leaves_the_sampling_alone)
{
	struct session *session = prepare();
	add(session, session->spinner.pid);
	pid_t child = child_start();
	if (child == 0) {
		CHILD_REQUIRE(proc_sampler_stop(session->sampler) == -1 && errno == EPERM);
		proc_sampler_destroy(session->sampler);
		_exit(0);
	}
	child_require_success(child);
	session_run(session, "spin 40");
	session_end(session);
	REQUIRE_TIME(session, "*`burn;*", 40);
}

static void *prepare_on_thread(void *unused)
{
	(void)unused;
	return prepare();
}

TEST(sampler_outlives_the_thread_that_created_it)
{
	need_sampling();
	size_t descriptors = open_descriptors();
	pthread_t thread;
	void *result;
	ATF_REQUIRE(pthread_create(&thread, NULL, prepare_on_thread, NULL) == 0);
	ATF_REQUIRE(pthread_join(thread, &result) == 0);
	struct session *session = result;
	add(session, session->spinner.pid);
	session_run(session, "spin 40");
	session_end(session);
	REQUIRE_TIME(session, "*`burn;*", 40);
	ATF_REQUIRE_EQ(descriptors, open_descriptors());
}
