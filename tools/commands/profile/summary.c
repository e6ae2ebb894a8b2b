/* SPDX-License-Identifier: BSD-2-Clause */
#include "commands/profile/summary.h"

#include <inttypes.h>

/* Unnamed code is worth a message once it has one sample in so many. */
#define UNKNOWN_CODE_SHARE 100

static const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

static void print_share(const struct profile *profile, uint64_t count, const char *what)
{
	if (count > 0)
		complain("%" PRIu64 " sample%s (%.1f%%) %s", count, plural(count),
			 100.0 * (double)count / (double)profile->samples, what);
}

static void print_marks(const struct profile *profile, const struct proc_sampler_status *status)
{
	AUTO_FREE char *truncated =
		must_format("marked [truncated]: only the innermost %zu KiB of a stack are copied, "
			    "so outer frames are missing; build with -fno-omit-frame-pointer",
			    status->stack_size >> 10);
	print_share(profile, profile->marked[MARK_LOST],
		    "marked [lost]: they came faster than they were read; lower -F");
	print_share(profile, profile->marked[MARK_TRUNCATED], truncated);
	print_share(profile, profile->marked[MARK_INCOMPLETE],
		    "marked [incomplete]: the outermost frame shown has neither unwind data nor a "
		    "frame pointer; build it with either");
	print_share(
		profile, profile->marked[MARK_GUESSED],
		"marked [guessed]: the walk crossed code without unwind data, so callers may be "
		"missing; build with -fasynchronous-unwind-tables");
}

void profile_summarize(const struct profile *profile, const struct proc_sampler_status *status,
		   const char *path)
{
	double seconds = (double)profile->duration / 1e9;
	if (profile->samples == 0)
		complain("no samples in %.1f s; only time on a processor is sampled", seconds);
	else
		complain("%" PRIu64 " sample%s in %.1f s%s%s", profile->samples,
			 plural(profile->samples), seconds, path != NULL ? ", written to " : "",
			 path ?: "");

	print_marks(profile, status);
	if (profile->in_unknown_code > profile->samples / UNKNOWN_CODE_SHARE)
		print_share(
			profile, profile->in_unknown_code,
			"in [unknown] code: a JIT compiler has to write a perf map or a jitdump, "
			"as with node --perf-basic-prof");
	if (status->lost_changes > 0)
		complain("%" PRIu64 " record%s of mappings and processes lost, so frames may lack "
			 "names; lower -F",
			 status->lost_changes, plural(status->lost_changes));
	if (status->throttles > 0)
		complain("the kernel paused the sampling %" PRIu64
			 " time%s, so counts are too low; "
			 "lower -F",
			 status->throttles, plural(status->throttles));
	if (status->kernel_problem != NULL)
		complain("%s", status->kernel_problem);
}
