/* SPDX-License-Identifier: BSD-2-Clause */
/* Recordings of changes that are made up, in any order, against a model that replays them all. */
#include <sys/stat.h>

#include "recorded/recordings.h"

#define PAGE	    UINT64_C(0x1000)
#define CODE	    (MA_READ | MA_EXEC | MA_COW)
#define PIDS	    4
#define PAGES	    24
#define MAX_CHANGES 120

static struct proc_recording *recording;

/* What the model knows of a process: for each page, the change that mapped it. */
struct process {
	bool exists;
	const struct proc_change *pages[PAGES];
};

static void replay(const struct proc_change *change, struct process processes[PIDS + 1])
{
	struct process *process = &processes[change->pid];
	if (change->kind == PROC_CHANGE_FORK)
		*process = processes[change->parent_pid];
	else if (change->kind != PROC_CHANGE_MMAP)
		*process = (struct process){ 0 };
	process->exists = change->kind <= PROC_CHANGE_EXEC;
	for (uint64_t at = 0; at < change->length; at += PAGE)
		process->pages[(change->addr + at) / PAGE] = change;
}

static struct proc_change random_change(uint64_t *seed, uint64_t time)
{
	static const enum proc_change_kind rare[] = { PROC_CHANGE_FORK, PROC_CHANGE_FORK,
						      PROC_CHANGE_EXEC, PROC_CHANGE_EXIT,
						      PROC_CHANGE_LOSS };
	struct proc_change change = { .pid = 1 + (pid_t)(next_random(seed) % PIDS), .time = time };
	if (next_random(seed) % 5 == 0) {
		change.kind = rare[next_random(seed) % COUNT(rare)];
		change.parent_pid = change.pid % PIDS + 1;
		return change;
	}
	uint64_t first = next_random(seed) % PAGES;
	change.name = format("/absent/%d", (int)(next_random(seed) % 3));
	change.addr = first * PAGE;
	change.length = (1 + next_random(seed) % (PAGES - first) / 2) * PAGE;
	change.file_offset = change.addr + next_random(seed) % 2 * PAGE;
	change.flags = CODE;
	return change;
}

/* Change number N has the time N. */
static void compare_at(const struct proc_change *changes, const bool *is_added, pid_t pid,
		       uint64_t time)
{
	struct process processes[PIDS + 1] = { 0 };
	for (uint64_t i = 0; i <= time; i++) {
		if (is_added[i])
			replay(&changes[i], processes);
	}
	struct proc_handle *handle = proc_recording_at(recording, pid, time);
	ATF_REQUIRE_MSG((handle != NULL) == processes[pid].exists, "%s", proc_errmsg());
	for (uint64_t page = 0; handle != NULL && page < PAGES; page++) {
		const struct proc_change *mmap = processes[pid].pages[page];
		struct proc_location found = location_of(handle, page * PAGE + 8);
		REQUIRE_HEX(mmap != NULL ? PROC_UNREADABLE : PROC_UNMAPPED, found.reason);
		if (mmap == NULL)
			continue;
		ATF_REQUIRE_STREQ(mmap->name, found.object->path);
		REQUIRE_HEX(mmap->file_offset + page * PAGE + 8 - mmap->addr, found.file_offset);
	}
}

static void run_one_history(uint64_t seed)
{
	struct proc_change changes[MAX_CHANGES];
	bool is_added[MAX_CHANGES] = { false };
	for (uint64_t time = 0; time < MAX_CHANGES; time++)
		changes[time] = random_change(&seed, time);

	recording = recording_create(0);
	uint64_t disorder = 1 + next_random(&seed) % 40;
	uint64_t horizon = 0;
	for (uint64_t first = 0; first < MAX_CHANGES;) {
		uint64_t time = first + next_random(&seed) % disorder;
		if (time >= MAX_CHANGES || is_added[time])
			continue;
		add_change(recording, changes[time]);
		is_added[time] = true;
		while (first < MAX_CHANGES && is_added[first])
			first++;
		if (next_random(&seed) % 16 == 0 && first < MAX_CHANGES)
			REQUIRE_OK(proc_recording_forget(recording, horizon = first));
		if (next_random(&seed) % 2 == 0)
			compare_at(changes, is_added, 1 + (pid_t)(next_random(&seed) % PIDS),
				   horizon + next_random(&seed) % (MAX_CHANGES - horizon));
	}
	proc_recording_destroy(recording);
}

TEST(overlapping_mappings_in_any_order_agree_with_a_model)
{
	for (uint64_t seed = 1; seed <= 200; seed++)
		run_one_history(seed);
}

/* Maps a sample's code as a loader would, and returns the address of its hidden function. */
static uint64_t map_sample(pid_t pid, uint64_t time, const char *name, int error)
{
	const char *path = path_here(format("lib%s.so", name));
	struct stat status;
	REQUIRE_OK(stat(path, &status));
	struct proc_change change = { .size = sizeof(change),
				      .pid = pid,
				      .time = time,
				      .name = path,
				      .addr = 0x101000,
				      .length = PAGE,
				      .file_offset = PAGE,
				      .flags = CODE,
				      .device = status.st_dev,
				      .inode = status.st_ino };
	uint64_t addr = 0x100000 + nm_vaddr(path, format("%s_hidden", name));
	REQUIRE_HEX(error, proc_recording_add(recording, &change) == 0 ? 0 : errno);
	return addr;
}

static void start_with_samples(void)
{
	proc_set_cache_limit(0);
	sample_build("alpha", "gcc");
	sample_build("gamma", "gcc");
	recording = recording_create(0);
}

static void end_process(pid_t pid, uint64_t time)
{
	add_change(recording,
		   (struct proc_change){ .kind = PROC_CHANGE_EXIT, .pid = pid, .time = time });
}

TEST(an_undated_file_must_be_older_than_the_question)
{
	sample_build("alpha", "gcc");
	recording = recording_create(PROC_RECORDING_MONOTONIC);
	uint64_t addr = map_sample(1, 0, "alpha", 0);
	map_sample(2, 0, "alpha", 0);
	REQUIRE_NAME(handle_at(recording, 1, monotonic_time()), addr, "alpha_hidden");
	REQUIRE_NAME(handle_at(recording, 2, 5), addr, "");
	proc_recording_destroy(recording);
}

TEST(forgetting_frees_what_only_the_past_needed)
{
	start_with_samples();
	uint64_t addr = map_sample(1, 10, "alpha", 0);
	map_sample(1, 20, "gamma", 0);
	end_process(1, 30);
	REQUIRE_NAME(handle_at(recording, 1, 19), addr, "alpha_hidden");
	REQUIRE_OK(proc_recording_forget(recording, 19));
	ATF_REQUIRE(is_pinned("libalpha.so"));

	REQUIRE_OK(proc_recording_forget(recording, 21));
	ATF_REQUIRE(!is_pinned("libalpha.so"));
	require_no_handle(recording, 1, 19, ESTALE, "forgotten");
	REQUIRE_NAME(handle_at(recording, 1, 21), addr, "gamma_hidden");
	REQUIRE_OK(proc_recording_forget(recording, 31));
	ATF_REQUIRE(!is_pinned("libgamma.so"));
	proc_recording_destroy(recording);
}

TEST(a_kept_process_outlasts_the_forgetting)
{
	start_with_samples();
	uint64_t addr = map_sample(1, 10, "alpha", 0);
	map_sample(2, 10, "gamma", 0);
	struct proc_change thread = {
		.kind = PROC_CHANGE_RENAME, .pid = 1, .tid = 7, .time = 11, .name = "worker"
	};
	add_change(recording, thread);
	end_process(1, 30);
	end_process(2, 30);
	REQUIRE_OK(proc_recording_keep(recording, 1, 15));
	REQUIRE_OK(proc_recording_forget(recording, 100));
	ATF_REQUIRE(!is_pinned("libgamma.so"));

	char name[PROC_THREAD_NAME_MAX];
	REQUIRE_NAME(handle_at(recording, 1, 15), addr, "alpha_hidden");
	REQUIRE_OK(proc_get_thread_name(handle_at(recording, 1, 29), 7, name, sizeof(name)));
	ATF_REQUIRE_STREQ("worker", name);
	require_no_handle(recording, 1, 14, ESTALE, "forgotten");

	REQUIRE_OK(proc_recording_keep(recording, 1, PROC_UNKNOWN));
	REQUIRE_OK(proc_recording_forget(recording, 100));
	ATF_REQUIRE(!is_pinned("libalpha.so"));
	proc_recording_destroy(recording);
}

TEST(a_change_that_comes_too_late_leaves_no_stale_name)
{
	start_with_samples();
	map_sample(1, 10, "alpha", 0);
	uint64_t addr = map_sample(2, 10, "alpha", 0);
	REQUIRE_OK(proc_recording_forget(recording, 30));
	map_sample(1, 20, "gamma", ESTALE);
	require_no_handle(recording, 1, 40, ESRCH, "changes were lost");
	REQUIRE_NAME(handle_at(recording, 2, 40), addr, "alpha_hidden");
	proc_recording_destroy(recording);
}

static void fork_process(pid_t parent, pid_t child, uint64_t time)
{
	add_change(recording, (struct proc_change){ .kind = PROC_CHANGE_FORK,
						    .pid = child,
						    .parent_pid = parent,
						    .time = time });
}

TEST(a_late_change_voids_those_that_would_have_inherited_it)
{
	start_with_samples();
	uint64_t addr = map_sample(1, 10, "alpha", 0);
	fork_process(1, 100, 15);
	fork_process(100, 101, 25);
	for (pid_t child = 2; child < 8; child++)
		fork_process(child - 1, child, 20 + (uint64_t)child);
	REQUIRE_OK(proc_recording_forget(recording, 30));
	map_sample(1, 20, "gamma", ESTALE);
	for (pid_t child = 2; child < 8; child++)
		require_no_handle(recording, child, 40, ESRCH, "changes were lost");
	REQUIRE_NAME(handle_at(recording, 100, 40), addr, "alpha_hidden");
	REQUIRE_NAME(handle_at(recording, 101, 40), addr, "alpha_hidden");
	proc_recording_destroy(recording);
}

static const char *threads_at(pid_t pid, uint64_t time)
{
	pid_t tids[4];
	ssize_t count = proc_threads(handle_at(recording, pid, time), tids, COUNT(tids));
	ATF_REQUIRE(count > 0 && count <= 4);
	const char *text = "";
	for (ssize_t i = 0; i < count; i++)
		text = format("%s %d", text, tids[i]);
	return text + 1;
}

static void change_thread(enum proc_change_kind kind, pid_t pid, pid_t tid, uint64_t time)
{
	add_change(recording,
		   (struct proc_change){
			   .kind = kind, .pid = pid, .parent_pid = pid, .tid = tid, .time = time });
}

TEST(a_thread_id_may_pass_to_another_process_and_back)
{
	recording = recording_create(0);
	change_thread(PROC_CHANGE_FORK, 5, 9, 10);
	change_thread(PROC_CHANGE_FORK, 5, 3, 10);
	change_thread(PROC_CHANGE_EXIT, 5, 9, 20);
	change_thread(PROC_CHANGE_FORK, 6, 9, 30);
	change_thread(PROC_CHANGE_EXIT, 6, 9, 40);
	change_thread(PROC_CHANGE_FORK, 5, 9, 50);
	ATF_REQUIRE_STREQ("5 3 9", threads_at(5, 10));
	REQUIRE_OK(proc_recording_forget(recording, 25));
	ATF_REQUIRE_STREQ("5 3", threads_at(5, 30));
	ATF_REQUIRE_STREQ("6 9", threads_at(6, 30));
	REQUIRE_OK(proc_recording_forget(recording, 60));
	ATF_REQUIRE_STREQ("5 3 9", threads_at(5, 60));
	ATF_REQUIRE_STREQ("6", threads_at(6, 60));
	proc_recording_destroy(recording);
}

TEST(the_kernels_record_of_a_loss_voids_every_process)
{
	start_with_samples();
	uint64_t addr = map_sample(1, 10, "alpha", 0);
	struct {
		struct perf_event_header header;
		uint64_t id, count, time;
	} lost = { { PERF_RECORD_LOST, 0, sizeof(lost) }, 0, 1, 20 };
	struct perf_event_attr attr = { .sample_type = PERF_SAMPLE_TIME, .sample_id_all = 1 };
	REQUIRE_HEX(0, proc_recording_add_perf(recording, &attr, &lost, sizeof(lost)));
	REQUIRE_NAME(handle_at(recording, 1, 30), addr, "alpha_hidden");

	attr.mmap = 1;
	REQUIRE_HEX(1, proc_recording_add_perf(recording, &attr, &lost, sizeof(lost)));
	require_no_handle(recording, 1, 30, ESRCH, "changes were lost");
	REQUIRE_NAME(handle_at(recording, 1, 19), addr, "alpha_hidden");
	proc_recording_destroy(recording);
}

static void require_refused(struct proc_change change, int error)
{
	change.size = sizeof(change);
	ATF_REQUIRE_ERRNO(error, proc_recording_add(recording, &change) == -1);
}

TEST(impossible_changes_are_refused)
{
	recording = recording_create(0);
	require_refused((struct proc_change){ .pid = 0, .length = PAGE }, EINVAL);
	require_refused((struct proc_change){ .pid = 1 }, EINVAL);
	require_refused((struct proc_change){ .pid = 1, .addr = -PAGE, .length = 2 * PAGE },
			EINVAL);
	require_refused((struct proc_change){ .pid = 1, .length = PAGE, .build_id_size = 8 },
			EINVAL);
	require_refused((struct proc_change){ .kind = PROC_CHANGE_FORK, .pid = 1, .parent_pid = 1 },
			EINVAL);
	require_refused((struct proc_change){ .kind = 99, .pid = 1 }, ENOTSUP);
	require_no_handle(recording, 1, 0, ESRCH, "no process 1");
	proc_recording_destroy(recording);
}

TEST(a_recordings_handle_cannot_be_freed_or_read)
{
	start_with_samples();
	uint64_t addr = map_sample(1, 10, "alpha", 0);
	struct proc_handle *handle = handle_at(recording, 1, 10);
	proc_free(handle);
	REQUIRE_HEX(EINVAL, proc_detach(handle, 0));
	char byte;
	REQUIRE_HEX(-1, proc_read(handle, &byte, 1, addr));
	REQUIRE_CONTAINS(proc_errmsg(), "a recording has only");
	REQUIRE_NAME(handle, addr, "alpha_hidden");
	proc_recording_destroy(recording);
}
