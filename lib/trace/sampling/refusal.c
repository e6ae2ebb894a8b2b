/* SPDX-License-Identifier: BSD-2-Clause */
#include "trace/sampling/refusal.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "base/error.h"
#include "target/live/permission.h"
#include "target/live/process.h"

/* The highest values of perf_event_paranoid that allow each. Only some distributions go above 2. */
#define PARANOID_KERNEL 1
#define PARANOID_USER	2

#define OR_CAPABILITY "or run with CAP_PERFMON (CAP_SYS_ADMIN before Linux 5.8)"
#define SECURITY_MODULE                                                                            \
	"a security module such as SELinux or AppArmor must forbid it; see the kernel's log, and " \
	"change that policy"

long perf_setting(const char *name, long otherwise)
{
	char path[64];
	char text[32];
	snprintf(path, sizeof(path), "/proc/sys/kernel/perf_event_%s", name);
	return process_read_file(AT_FDCWD, path, text, sizeof(text)) > 0 ? strtol(text, NULL, 10)
									 : otherwise;
}

static unsigned long long soft_limit(int resource)
{
	struct rlimit limit = { 0 };
	getrlimit((__rlimit_resource_t)resource, &limit);
	return limit.rlim_cur;
}

int refusal_of_host(int error)
{
	if (error == -EMFILE)
		return fail(EMFILE,
			    "cannot sample: the limit of %llu open files is reached; raise it with "
			    "ulimit -n",
			    soft_limit(RLIMIT_NOFILE));
	if (error != -EACCES && error != -EPERM && error != -ENOSYS)
		return fail(-error, "cannot sample: perf_event_open: %s", strerror(-error));

	long paranoid = perf_setting("paranoid", 0);
	if (error == -EACCES && paranoid > PARANOID_USER)
		return fail(
			EPERM,
			"no permission to sample, as kernel.perf_event_paranoid is %ld; set it to "
			"%d with sysctl (%d to see the kernel too), or run with CAP_SYS_ADMIN",
			paranoid, PARANOID_USER, PARANOID_KERNEL);
	if (prctl(PR_GET_SECCOMP) != 0)
		return fail(EPERM, "no permission to sample: our seccomp filter, such as a "
				   "container's, forbids perf_event_open(); allow that call");
	if (error == -ENOSYS)
		return fail(ENOSYS,
			    "cannot sample: this kernel was built without CONFIG_PERF_EVENTS");
	return fail(EPERM, "no permission to sample: " SECURITY_MODULE);
}

int refusal_of_target(int error, pid_t pid, pid_t tid, size_t cpu_count)
{
	if (error == -EMFILE)
		return fail(EMFILE,
			    "cannot sample process %d: each thread takes %zu descriptors, and the "
			    "limit of %llu open files is reached; raise it with ulimit -n",
			    pid, 2 * cpu_count, soft_limit(RLIMIT_NOFILE));
	if (error != -EACCES && error != -EPERM)
		return fail(-error, "cannot sample process %d: %s", pid, strerror(-error));

	char obstacle[OBSTACLE_SIZE];
	if (!permission_find_obstacle(tid, ACCESS_MAPS, obstacle))
		return refusal_of_host(error);
	return fail(EPERM, "no permission to sample process %d: %s", pid, obstacle);
}

int refusal_of_rings(int error, size_t size)
{
	if (error != -EPERM)
		return fail(-error, "cannot map a buffer for samples: %s", strerror(-error));
	return fail(ENOMEM,
		    "sampling needs %zu KiB of locked memory for each processor, and this user has "
		    "less left; end another profiler, or raise ulimit -l (%llu KiB) or "
		    "kernel.perf_event_mlock_kb (%ld)",
		    size / KIB, soft_limit(RLIMIT_MEMLOCK) / KIB, perf_setting("mlock_kb", 0));
}

/* The file begins with a line such as "monotonic 1000 0", for seconds and nanoseconds. */
int refusal_of_clock(void)
{
	char text[128];
	if (process_read_file(AT_FDCWD, "/proc/self/timens_offsets", text, sizeof(text)) <= 0 ||
	    strcspn(text, "123456789") >= strcspn(text, "\n"))
		return 0;
	return fail(ENOTSUP, "cannot sample from a time namespace that shifts CLOCK_MONOTONIC, as "
			     "samples have the machine's time; sample from outside it");
}

void refusal_of_kernel(char *text, size_t size)
{
	long paranoid = perf_setting("paranoid", PARANOID_USER);
	if (paranoid > PARANOID_KERNEL)
		snprintf(text, size,
			 "time in the kernel is not sampled, as kernel.perf_event_paranoid is %ld; "
			 "set it to %d with sysctl, " OR_CAPABILITY,
			 paranoid, PARANOID_KERNEL);
	else
		snprintf(text, size, "time in the kernel is not sampled: " SECURITY_MODULE);
}
