/* SPDX-License-Identifier: BSD-2-Clause */
#include "commands/profile/summary.h"

#include "commands/profile/run.h"

#include <inttypes.h>

/* Unnamed code is worth a message once it has one sample in so many. */
#define UNKNOWN_CODE_SHARE 100

/* Time without samples is worth one from this part of all time on, and from so many nanoseconds. */
#define UNSAMPLED_SHARE	   10
#define MIN_UNSAMPLED_TIME 20000000

static const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

static void print_total(const struct profile *profile, const struct destination *destination)
{
	double seconds = (double)profile->duration / 1e9;
	AUTO_FREE char *total = must_format("%" PRIu64 " sample%s in %.1f s", profile->samples,
					    plural(profile->samples), seconds);
	if (profile->samples == 0)
		complain("%s; only time on a processor is sampled", total);
	else if (destination->path == NULL)
		complain("%s", total);
	else
		complain("%s, written to %s%s", total, destination->path,
			 destination->write == folded_write ? " as folded stacks" : "");
}

static void print_share(const struct profile *profile, uint64_t count, const char *what)
{
	if (count > 0)
		complain("%" PRIu64 " sample%s (%.1f%%) %s", count, plural(count),
			 100.0 * (double)count / (double)profile->samples, what);
}

static char *explain(enum mark mark, const struct proc_sampler_status *status)
{
	size_t kib = status->stack_size >> 10;
	switch (mark) {
	case MARK_TRUNCATED:
		return must_format("the stack is deeper than the %zu KiB that are copied%s", kib,
				   kib < MAX_STACK_KIB ? "; raise --stack-size" : "");
	case MARK_UNREADABLE:
		return must_format(
			"a page of the stack was not in memory, as within an unused buffer");
	case MARK_INCOMPLETE:
		return must_format(
			"the walk ended early, in code without unwind data or frame pointers, "
			"or where a runtime such as Go's switches stacks");
	case MARK_GUESSED:
		return must_format("code without unwind data, such as generated code, may hide a "
				   "caller; build C with -fasynchronous-unwind-tables");
	case MARK_NO_STACK:
		return must_format("taken during an exec%s",
				   status->lost_changes > 0 ? ", or while records were lost" : "");
	default:
		return must_format(
			"samples came faster than they were read; lower -F or --stack-size");
	}
}

static void print_marks(const struct profile *profile, const struct proc_sampler_status *status)
{
	for (enum mark mark = MARK_NONE + 1; mark < MARK_COUNT; mark++) {
		AUTO_FREE char *explanation = explain(mark, status);
		AUTO_FREE char *text = must_format("marked %s: %s", mark_name(mark), explanation);
		print_share(profile, profile->marked[mark], text);
	}
}

static void print_unread_files(const struct profile *profile)
{
	uint64_t count = 0;
	uint32_t first = 0;
	for (uint32_t id = 1; id <= profile->objects.count; id++) {
		uint32_t problem = profile_object(profile, id)->problem;
		count += problem != 0;
		first = first ?: problem;
	}
	if (count > 0)
		complain("frames in %" PRIu64 " file%s lack names, and may lack callers: %s%s",
			 count, plural(count), profile_string(profile, first),
			 count > 1 ? ", and so on" : "");
}

/* The processes' own clocks also count the time that gave no samples. */
static void print_unsampled_time(const struct profile *profile,
				 const struct proc_sampler_status *status)
{
	uint64_t sampled = profile->samples * profile->period;
	uint64_t spent = status->cpu_time;
	if (spent == PROC_UNKNOWN || spent < sampled + MIN_UNSAMPLED_TIME ||
	    spent - sampled < spent / UNSAMPLED_SHARE)
		return;
	complain("the samples stand for only %.2f s of the %.2f s on a processor; %sthreads that "
		 "run for less than a period are mostly missed, unless you raise -F",
		 (double)sampled / 1e9, (double)spent / 1e9,
		 status->kernel_problem != NULL ? "the rest may be in the kernel, and " : "");
}

void profile_summarize(const struct profile *profile, const struct proc_sampler_status *status,
		       const struct destination *destination)
{
	print_total(profile, destination);
	print_marks(profile, status);
	print_unread_files(profile);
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
	if (status->detached > 0)
		complain("%" PRIu64 " process%s not sampled after an exec that raised privileges; "
			 "attach with -p as root",
			 status->detached, status->detached == 1 ? " was" : "es were");
	if (status->kernel_problem != NULL)
		complain("%s", status->kernel_problem);
	if (status->throttles == 0)
		print_unsampled_time(profile, status);
}
