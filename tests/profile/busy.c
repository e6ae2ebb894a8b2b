/* SPDX-License-Identifier: BSD-2-Clause */
#include "profile/busy.h"

void busy_build(const char *flags)
{
	if (geteuid() != 0 && strtol(sh("cat /proc/sys/kernel/perf_event_paranoid"), NULL, 10) > 2)
		atf_tc_skip("perf_event_paranoid forbids sampling");
	sh("gcc -O2 -g -D_GNU_SOURCE -pthread %s -o busy \"$FIXTURES/profile/busy.c\"", flags);
}

long samples_matching(const char *file, const char *pattern)
{
	setenv("PATTERN", pattern, 1);
	return strtol(
		sh("grep -E -- \"$PATTERN\" %s | awk '{ n += $NF } END { print n + 0 }'", file),
		NULL, 10);
}

void require_share(const char *file, const char *pattern, long least, long most)
{
	long all = samples_matching(file, "");
	long share = all > 0 ? 100 * samples_matching(file, pattern) / all : -1;
	ATF_REQUIRE_MSG(share >= least && share <= most, "%ld%% match %s in:\n%s", share, pattern,
			sh("cat %s", file));
}

void require_time(const char *file, const char *pattern, long milliseconds)
{
	long count = samples_matching(file, pattern);
	ATF_REQUIRE_MSG(count >= milliseconds / 2, "%ld samples match %s in:\n%s", count, pattern,
			sh("cat %s", file));
}
