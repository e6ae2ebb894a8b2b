/* SPDX-License-Identifier: BSD-2-Clause */
#include "trace/sampling/attach.h"

#include "base/clock.h"
#include "target/live/status.h"
#include "target/live/thread.h"
#include "trace/sampling/changes.h"

/* Each pass finds only the threads that were created by those which the last one had yet to reach.
 */
#define MAX_PASSES 64

#define MAX_READINGS 16

/* A clone that ends later than this after the attach is taken to have begun after it. */
#define MAX_CLONE_TIME NANOSECONDS

struct attach {
	struct proc_sampler *sampler;
	struct process process;
	bool from_exec;
	VECTOR(pid_t) tids;
};

static void attach_deinit(struct attach *attach)
{
	process_deinit(&attach->process);
	free(attach->tids.items);
}

static int list_threads(struct attach *attach)
{
	for (size_t expected = 64;;) {
		attach->tids.count = 0;
		int error = VECTOR_RESERVE(&attach->tids, 2 * expected);
		ssize_t count = error < 0 ? error
					  : process_threads(&attach->process, attach->tids.items,
							    attach->tids.capacity);
		if (count < 0)
			return (int)count;
		expected = (size_t)count;
		if (expected <= attach->tids.capacity) {
			attach->tids.count = expected;
			return 0;
		}
	}
}

/* Returns 1 if the thread was in need of events, even if it has exited since. */
static int attach_thread(struct attach *attach, pid_t tid)
{
	struct proc_sampler *sampler = attach->sampler;
	struct sampled_thread *thread =
		thread_table_get(&sampler->threads, attach->process.pid, tid);
	if (thread == NULL)
		return fail_memory();
	if (thread->has_events && thread_is_alive(thread))
		return 0;

	uint64_t before = clock_now();
	int error = roots_add(&sampler->roots, attach->process.pid, tid, attach->from_exec);
	if (error == -ESRCH && thread_is_alive(thread))
		thread->exited_at = before;
	if (error < 0)
		return error == -ESRCH ? 1 : error;

	/* Only an uninterruptible sleep can be within a clone. */
	int state = live_thread_state(&attach->process, tid);
	bool is_idle = state == PROC_THREAD_SLEEPING || state == PROC_THREAD_STOPPED;
	thread_table_revive(&sampler->threads, thread, attach->process.pid, before);
	thread->has_events = true;
	thread->attached_at = clock_now();
	thread->hands_on_from = is_idle ? before : NEVER;
	return 1;
}

static int attach_threads(struct attach *attach)
{
	for (int pass = 0, found = 1; found > 0 && pass < MAX_PASSES; pass++) {
		int error = list_threads(attach);
		if (error == 0)
			error = changes_read(attach->sampler);
		if (error < 0)
			return error;

		found = 0;
		VECTOR_FOR(tid, &attach->tids) {
			int result = attach_thread(attach, *tid);
			if (result < 0)
				return result;
			found += result;
		}
	}
	return 0;
}

static void undo_attach(struct proc_sampler *sampler, size_t root_count, uint64_t start)
{
	roots_truncate(&sampler->roots, root_count);
	VECTOR_FOR(thread, &sampler->threads.all)
		if ((*thread)->attached_at >= start || (*thread)->born_at >= start) {
			(*thread)->has_events = false;
			(*thread)->hands_on_from = NEVER;
		}
}

/* A reading that an exec overtakes finds the old address space empty, as if the process had gone.
 */
static int read_mappings(struct proc_sampler *sampler, pid_t pid, uint64_t time)
{
	int error = -ESRCH;
	for (int i = 0; error == -ESRCH && i < MAX_READINGS; i++)
		error = proc_recording_add_process(sampler->recording, pid, time) < 0 ? -errno : 0;
	return error;
}

/*
 * The mappings are read once all changes are being reported, and are dated before those. What was
 * unmapped in between is not known, so the samples of that time do not count.
 */
static int attach_and_read(struct attach *attach, uint64_t start)
{
	struct proc_sampler *sampler = attach->sampler;
	pid_t pid = attach->process.pid;
	bool is_known = thread_table_has_process(&sampler->threads, pid);
	size_t root_count = roots_count(&sampler->roots);
	struct sampled_thread *main_thread = thread_table_get(&sampler->threads, pid, pid);
	int error = main_thread != NULL ? attach_threads(attach) : fail_memory();
	if (main_thread == NULL || (is_known && roots_count(&sampler->roots) == root_count))
		return error;

	if (error == 0)
		error = read_mappings(sampler, pid, start);
	if (error < 0)
		undo_attach(sampler, root_count, start);
	main_thread->known_from = clock_now();
	main_thread->attach = (struct interval){ start, main_thread->known_from };
	return error;
}

static int open_process_of(struct process *process, pid_t id)
{
	struct status status;
	int error = process_init(process, id);
	if (error == 0)
		error = status_read(process->folder, &status);
	if (error != 0 || status.pid == id)
		return error;
	process_deinit(process);
	return process_init(process, status.pid);
}

int attach_process(struct proc_sampler *sampler, pid_t id, bool from_exec)
{
	CLEANUP(attach_deinit)
	struct attach attach = { .sampler = sampler, .from_exec = from_exec };
	int error = open_process_of(&attach.process, id);
	if (error == 0)
		error = changes_read(sampler);
	if (error == 0)
		error = attach_and_read(&attach, clock_now());
	return error < 0 ? error : roots_poll_next(&sampler->roots);
}

int attach_note_birth(struct proc_sampler *sampler, struct sampled_thread *creator,
		      struct sampled_thread *child)
{
	if (creator == NULL || !creator->has_events || child->has_events)
		return 0;

	/* A creator with two sets of events reports the same birth twice. */
	uint64_t time = child->born_at;
	bool is_sure = time > creator->hands_on_from && child->tid != creator->doubtful_child;
	if (is_sure || time > creator->attached_at + MAX_CLONE_TIME) {
		child->has_events = true;
		child->hands_on_from = 0;
		return 0;
	}
	if (time > creator->attached_at && time < creator->hands_on_from) {
		creator->hands_on_from = time;
		creator->doubtful_child = child->tid;
	}
	return child->pid == creator->pid ? VECTOR_PUSH(&sampler->doubtful_pids, child->pid) : 0;
}

int attach_doubtful(struct proc_sampler *sampler)
{
	while (sampler->doubtful_pids.count > 0) {
		pid_t pid = sampler->doubtful_pids.items[--sampler->doubtful_pids.count];
		CLEANUP(attach_deinit) struct attach attach = { .sampler = sampler };
		int error = process_init(&attach.process, pid);
		if (error == 0)
			error = attach_threads(&attach);
		if (error_is_shortage(error))
			return error;
	}
	return 0;
}
