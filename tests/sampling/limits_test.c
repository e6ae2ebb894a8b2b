/* SPDX-License-Identifier: BSD-2-Clause */
/* An ordinary user's limits, and what is said when sampling is refused. */
#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "sampling/session.h"
#include "support/forks.h"

static void require_refusal(struct proc_sampler_options options, int error, const char *text)
{
	options.size = sizeof(options);
	ATF_REQUIRE_ERRNO(error, proc_sampler_create(&options) == NULL);
	REQUIRE_CONTAINS(proc_errmsg(), text);
}

static void lower_limit(int resource, rlim_t value)
{
	struct rlimit limit;
	ATF_REQUIRE(getrlimit(resource, &limit) == 0);
	limit.rlim_cur = value;
	ATF_REQUIRE(setrlimit(resource, &limit) == 0);
}

TEST(ordinary_user_is_told_what_the_kernel_hides)
{
	host_become_ordinary();
	if (paranoia() > 2) {
		require_refusal((struct proc_sampler_options){ 0 }, EPERM,
				format("perf_event_paranoid is %d; set it to 2", paranoia()));
		return;
	}
	spinner_build("");
	struct session *session = session_start("./spinner", 0);
	session_run(session, "spin 40");
	session_run(session, "read 40");
	session_end(session);
	REQUIRE_TIME(session, "*`main;*`burn;*", 40);
	ATF_REQUIRE(session->status.cpu_time >= 80000000);
	if (paranoia() < 2) {
		REQUIRE_TIME(session, "*`read_zeroes;*|*", 40);
	} else {
		REQUIRE_CONTAINS(session->status.kernel_problem,
				 "perf_event_paranoid is 2; set it to 1");
		ATF_REQUIRE_EQ(0, samples_like(session, "*|*"));
	}
}

/* No record follows the loss, so no ring reports it. Near its top, less of a stack is copied. */
TEST(samples_lost_at_the_end_are_counted)
{
	spinner_build("");
	struct session *session = session_start("./spinner", 65528);
	spinner_pin(&session->spinner);
	target_ask(&session->spinner, "descend 64 1000");
	REQUIRE_OK(proc_sampler_stop(session->sampler));
	session_end(session);

	uint64_t taken = session->status.samples + session->status.lost_samples;
	ATF_REQUIRE(session->status.samples > 0 && session->status.lost_samples > 0);
	ATF_REQUIRE(taken >= 1000 / 2 && taken <= session->status.cpu_time / 1000000);
	ATF_REQUIRE_EQ(0, session->status.lost_changes);
}

/* No other case runs as this user, whose allowance of locked memory is shared. */
static void become_user_who_may_sample(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {
		{ .effective = CAP_TO_MASK(CAP_SYS_ADMIN), .permitted = CAP_TO_MASK(CAP_SYS_ADMIN) }
	};
	CHILD_REQUIRE(prctl(PR_SET_KEEPCAPS, 1) == 0 && setuid(61017) == 0);
	CHILD_REQUIRE(syscall(SYS_capset, &header, sets) == 0);
}

ROOT_TEST(rings_shrink_until_locked_memory_runs_out)
{
	pid_t child = child_start();
	if (child == 0) {
		lower_limit(RLIMIT_MEMLOCK, 0);
		become_user_who_may_sample();
		struct proc_sampler *sampler = proc_sampler_create(NULL);
		CHILD_REQUIRE(sampler != NULL);
		if (paranoia() < 0) /* which lifts the limit */
			_exit(0);
		for (int i = 0; i < 100 && sampler != NULL; i++)
			sampler = proc_sampler_create(NULL);
		CHILD_REQUIRE(sampler == NULL && errno == ENOMEM);
		CHILD_REQUIRE(strstr(proc_errmsg(),
				     "raise ulimit -l (0 KiB) or kernel.perf_event_mlock_kb"));
		_exit(0);
	}
	child_require_success(child);
}

TEST(too_many_threads_for_the_descriptors)
{
	spinner_build("");
	struct session *session = session_prepare("./spinner", 0);
	target_ask(&session->spinner, "chains 20 1");
	size_t descriptors = open_descriptors();
	rlim_t needed = descriptors + 21 * 2 * (rlim_t)sysconf(_SC_NPROCESSORS_CONF);
	lower_limit(RLIMIT_NOFILE, descriptors + 20);
	ATF_REQUIRE_ERRNO(
		EMFILE, proc_sampler_add_process(session->sampler, session->spinner.pid, 0) == -1);
	REQUIRE_CONTAINS(proc_errmsg(), "ulimit -n");
	ATF_REQUIRE_EQ(descriptors, open_descriptors());

	lower_limit(RLIMIT_NOFILE, needed + 64);
	REQUIRE_OK(proc_sampler_add_process(session->sampler, session->spinner.pid, 0));
	session_run(session, "spin 40");
	session_end(session);
	REQUIRE_TIME(session, "*`main;*`burn;*", 40);
}

ROOT_TEST(process_of_another_user_is_refused)
{
	spinner_build("");
	struct target spinner = spinner_start("./spinner");
	struct proc_sampler *sampler = proc_sampler_create(NULL);
	host_become_ordinary();
	ATF_REQUIRE_ERRNO(EPERM, proc_sampler_add_process(sampler, spinner.pid, 0) == -1);
	REQUIRE_CONTAINS(proc_errmsg(), "it belongs to user 0");
	proc_sampler_destroy(sampler);
}

TEST(seccomp_filter_is_named)
{
	host_refuse_syscall(SYS_perf_event_open, EPERM);
	require_refusal((struct proc_sampler_options){ 0 }, EPERM, "seccomp filter");
}

TEST(wrong_options_are_named)
{
	need_sampling();
	unsigned limit = (unsigned)number_in(sh("cat /proc/sys/kernel/perf_event_max_sample_rate"));
	require_refusal((struct proc_sampler_options){ .hertz = limit + 1 }, EINVAL,
			"perf_event_max_sample_rate");
	require_refusal((struct proc_sampler_options){ .stack_size = 65529 }, EINVAL, "65528");

	struct proc_sampler *sampler = proc_sampler_create(NULL);
	ATF_REQUIRE_ERRNO(EINVAL, proc_sampler_add_process(sampler, 0, 0) == -1);
	ATF_REQUIRE_ERRNO(ESRCH, proc_sampler_add_process(sampler, INT32_MAX, 0) == -1);
	ATF_REQUIRE_ERRNO(ENOTSUP, proc_sampler_add_process(sampler, getpid(), 2) == -1);
	ATF_REQUIRE_ERRNO(EINVAL, proc_sampler_read(sampler, 0, NULL, NULL) == -1);
	ATF_REQUIRE_ERRNO(
		EINVAL, proc_sampler_get_status(sampler, &(struct proc_sampler_status){ 0 }) == -1);
	ATF_REQUIRE_EQ(0, proc_sampler_read(sampler, -1, keep_sample, NULL));
	proc_sampler_destroy(sampler);
	proc_sampler_destroy(NULL);
}
