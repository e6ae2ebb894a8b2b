/* SPDX-License-Identifier: BSD-2-Clause */
/* Profiles against perf: what sampling costs the target, and folding the samples that perf took. */
#include <fcntl.h>
#include <linux/perf_event.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "bench/bench.h"
#include "commands/profile/formats.h"

#define MAX_FRAMES 512
#define RECORD	   "perf record -q -N -B -e cpu-clock -F 999 -k mono -o perf.data "

#define SCRIPT "perf script -i perf.data -F comm,ip,sym,dso"

/* A recording is of so many runs of a workload. */
#define REPEATS 5

/*
 * For inlined calls perf script asks addr2line, which can take hours. It gets so many times our own
 * time, which is enough to judge whether we need a tenth.
 */
#define SCRIPT_PATIENCE 12

static const struct workload {
	const char *name;
	const char *command;
} workloads[] = {
	{ "python3", "python3 \"$FIXTURES/bench/busy.py\"" },
	{ "A build on all cores",
	  "ls \"$FIXTURES\"/../../tools/commands/*/*.c | xargs -P $(nproc) -n 1 gcc -O2 -S -o "
	  "/dev/null -D_GNU_SOURCE -I \"$FIXTURES/../../include\" -I \"$FIXTURES/../../tools\"" },
};

/* The start of a perf.data */
struct perf_file {
	char magic[8];
	uint64_t header_size;
	uint64_t attr_size;
	struct {
		uint64_t offset;
		uint64_t size;
	} attrs, records;
};

struct folding {
	const struct perf_event_attr *attr;
	struct proc_recording *recording;
	struct proc_handle *kernel;
	struct profile profile;
};

static const struct perf_file *map_perf_data(void)
{
	struct stat status;
	int fd = open("perf.data", O_RDONLY | O_CLOEXEC);
	ENSURE(fd >= 0 && fstat(fd, &status) == 0, "perf.data: %m");
	const struct perf_file *file =
		mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_SHARED, fd, 0);
	ENSURE(file != MAP_FAILED && memcmp(file->magic, "PERFILE2", sizeof(file->magic)) == 0 &&
		       file->attrs.size == file->attr_size,
	       "perf.data is not a recording of one event");
	close(fd);
	return file;
}

static size_t take_chain(const uint64_t *chain, size_t count, struct proc_addr frames[MAX_FRAMES])
{
	size_t taken = 0;
	for (; taken < count && taken < MAX_FRAMES; taken++)
		frames[taken] = (struct proc_addr){ chain[taken], taken > 0 };
	return taken;
}

static void walk(const struct proc_perf_sample *raw, struct proc_addr frames[MAX_FRAMES],
		 struct proc_sample *sample)
{
	struct proc_unwind_options options = { .size = sizeof(options),
					       .regs = &raw->regs,
					       .stack = raw->stack,
					       .stack_size = raw->stack_size,
					       .stack_addr = raw->regs.sp };
	ssize_t count =
		proc_unwind_opts(sample->handle, &options, frames, MAX_FRAMES, &sample->stack_end);
	ENSURE(count >= 0, "%s", proc_errmsg());
	sample->frame_count = (size_t)count;
}

static void fold_sample(struct folding *folding, const struct perf_event_header *record)
{
	struct proc_perf_sample raw = { .size = sizeof(raw) };
	if (proc_parse_perf_sample(folding->attr, record, record->size, &raw) != 1)
		return;

	char name[PROC_THREAD_NAME_MAX] = "";
	struct proc_addr frames[MAX_FRAMES];
	struct proc_addr kernel_frames[MAX_FRAMES];
	struct proc_sample sample = {
		.pid = raw.pid,
		.tid = raw.tid,
		.thread_name = name,
		.period = raw.period,
		.handle = proc_recording_at(folding->recording, raw.pid, raw.time),
		.frames = frames,
		.kernel = folding->kernel,
		.kernel_frames = kernel_frames,
		.kernel_frame_count =
			take_chain(raw.kernel_chain, raw.kernel_chain_count, kernel_frames),
	};
	proc_get_thread_name(sample.handle, raw.tid, name, sizeof(name));
	if (sample.handle != NULL && raw.has_regs)
		walk(&raw, frames, &sample);
	profile_add(&folding->profile, &sample);
}

static void add_change(struct folding *folding, const struct perf_event_header *record)
{
	ENSURE(record->type != PERF_RECORD_LOST, "perf has lost records");
	ENSURE(proc_recording_add_perf(folding->recording, folding->attr, record, record->size) >=
		       0,
	       "%s", proc_errmsg());
}

static void each_record(const struct perf_file *file, struct folding *folding,
			void (*visit)(struct folding *, const struct perf_event_header *))
{
	const char *records = (const char *)file + file->records.offset;
	for (uint64_t at = 0; at < file->records.size;) {
		const struct perf_event_header *record = (const void *)(records + at);
		visit(folding, record);
		at += record->size;
	}
}

/* All of it counts: reading the kernel's names, indexing each file, and writing the result. */
static void fold_perf_data(bool with_source)
{
	const struct perf_file *file = map_perf_data();
	struct proc_recording_options options = { sizeof(options), PROC_RECORDING_MONOTONIC, NULL };
	struct folding folding = { .attr = (const void *)((const char *)file + file->attrs.offset),
				   .recording = proc_recording_create(&options) };
	folding.kernel = folding.attr->exclude_kernel ? NULL : proc_open_kernel(NULL, NULL);
	profile_init(&folding.profile, with_source);
	each_record(file, &folding, add_change);
	each_record(file, &folding, fold_sample);

	FILE *folded = fopen("ours.folded", "w");
	ENSURE(folded != NULL, "ours.folded: %m");
	folded_write(&folding.profile, folded);
	fclose(folded);
}

enum folder {
	OURS_WITH_INLINES,
	OURS,
	PERF,
	FOLDER_COUNT
};

static void measure_folding(const void *arg, double *figures)
{
	enum folder folder = *(const enum folder *)arg;
	double start = now();
	if (folder == PERF)
		sh(SCRIPT " --no-inline >perf.text 2>/dev/null");
	else
		fold_perf_data(folder == OURS_WITH_INLINES);
	figures[0] = now() - start;
}

/* Both must have every sample, and we must find main() in as many. */
static const char *check_folded(void)
{
	const char *count = sh("perf script -i perf.data -G -F pid | wc -l");
	const char *ours = sh("awk '{ sum += $NF } END { print sum }' ours.folded");
	ENSURE(strcmp(count, ours) == 0, "perf has %s samples, and we have %s", count, ours);

	long theirs_whole = strtol(sh("grep -c ' __libc_start_call_main ' perf.text"), NULL, 10);
	long ours_whole = strtol(
		sh("awk '/__libc_start_call_main/ { sum += $NF } END { print sum }' ours.folded"),
		NULL, 10);
	ENSURE(ours_whole >= theirs_whole, "%ld stacks reach main(), and %ld of perf's", ours_whole,
	       theirs_whole);
	return count;
}

static void compare_folding(const struct workload *workload)
{
	static const enum folder folders[] = { OURS_WITH_INLINES, OURS, PERF };
	double seconds[FOLDER_COUNT];
	sh(RECORD "-m 4M --call-graph dwarf -- sh -c 'for run in $(seq %d); do %s; done'", REPEATS,
	   workload->command);
	in_turn(measure_folding, folders, sizeof(folders[0]), FOLDER_COUNT, seconds, 1);
	show(format("Folding %s samples with copied stacks", check_folded()),
	     show_time(seconds[OURS]));
	show("perf script --no-inline", show_time(seconds[PERF]));
	at_most("Ours, over perf's", seconds[OURS] / seconds[PERF], 0.1);

	double limit = SCRIPT_PATIENCE * seconds[OURS_WITH_INLINES];
	double plain = time_command(
		format("timeout %f " SCRIPT " >perf.text 2>/dev/null || [ $? = 124 ]", limit));
	show("Folding with inlined calls", show_time(seconds[OURS_WITH_INLINES]));
	show(plain < limit ? "perf script" : "perf script, until it was stopped", show_time(plain));
	at_most("Ours, over perf's", seconds[OURS_WITH_INLINES] / plain, 0.1);
}

struct profiled_run {
	const char *profiler;
	const struct workload *workload;
};

/* The target times itself, so the profiler's start and end do not count. */
static void measure_target(const void *arg, double *figures)
{
	const struct profiled_run *run = arg;
	const char *text = sh("%s sh -c 'start=$(date +%%s%%N); for run in 1 2; do %s; done; "
			      "echo $(($(date +%%s%%N) - start))' 2>/dev/null",
			      run->profiler, run->workload->command);
	figures[0] = strtod(text, NULL) * 1e-9;
}

static void compare_slowdown(const struct workload *workload)
{
	const struct profiled_run runs[] = { { "", workload },
					     { RECORD "-g --", workload },
					     { "proctool profile -F 999 -o run.folded --",
					       workload } };
	double seconds[COUNT(runs)];
	in_turn(measure_target, runs, sizeof(runs[0]), COUNT(runs), seconds, 1);
	show("The target alone", show_time(seconds[0]));
	show("Under perf record -g", show_time(seconds[1]));
	show("Under proctool profile", show_time(seconds[2]));
	at_most("Our slowdown less perf's, in percent",
		100 * (seconds[2] - seconds[1]) / seconds[0], 3);
}

void bench_profile(void)
{
	for (size_t i = 0; i < COUNT(workloads); i++) {
		heading(format("%s, sampled at 999 Hz", workloads[i].name));
		compare_folding(&workloads[i]);
		compare_slowdown(&workloads[i]);
	}
	sh("rm -f perf.data perf.data.old perf.text");
}
