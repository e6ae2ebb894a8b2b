/* SPDX-License-Identifier: BSD-2-Clause */
#include "trace/sampling/changes.h"

#include <limits.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "target/live/process.h"
#include "target/live/status.h"
#include "trace/sampling/attach.h"

/* The largest change is an mmap with the longest path. */
#define MAX_CHANGE_SIZE (PATH_MAX + 256)

#define PF_EXITING 0x4

/* A PERF_RECORD_FORK or PERF_RECORD_EXIT */
struct task_record {
	struct perf_event_header header;
	pid_t pid;
	pid_t parent_pid;
	pid_t tid;
	pid_t parent_tid;
};

struct comm_record {
	struct perf_event_header header;
	pid_t pid;
	pid_t tid;
};

struct mmap_record {
	struct perf_event_header header;
	pid_t pid;
	pid_t tid;
	uint64_t addr;
	uint64_t length;
	uint64_t file_offset;
	unsigned char identity[24]; /* its build ID, or its inode */
};

static uint64_t time_of(const struct perf_event_header *record)
{
	uint64_t time;
	memcpy(&time, (const char *)record + record->size - sizeof(time), sizeof(time));
	return time;
}

bool changes_are_missing(struct proc_sampler *sampler, pid_t pid, uint64_t time)
{
	if (sampler->gap.until == 0 || time < sampler->gap.from)
		return false;
	const struct sampled_thread *main_thread = thread_table_find(&sampler->threads, pid);
	return main_thread == NULL || main_thread->known_from <= sampler->gap.until ||
	       time < main_thread->known_from;
}

static void note_known(const struct proc_sampler *sampler, struct sampled_thread *main_thread,
		       uint64_t time)
{
	if (main_thread->known_from <= sampler->gap.until)
		main_thread->known_from = time;
}

static int on_fork(struct proc_sampler *sampler, const struct task_record *record, uint64_t time)
{
	struct sampled_thread *child =
		thread_table_get(&sampler->threads, record->pid, record->tid);
	if (child == NULL)
		return fail_memory();
	thread_table_revive(&sampler->threads, child, record->pid, time);
	if (child->born_at > time)
		return 0;
	child->born_at = time;
	if (!changes_are_missing(sampler, record->parent_pid, time))
		note_known(sampler, child, time);
	return attach_note_birth(sampler, thread_table_find(&sampler->threads, record->parent_tid),
				 child);
}

/* A thread that execs takes the id of the main thread, whose exit has been reported by then. */
static int on_exec(struct proc_sampler *sampler, const struct comm_record *record, uint64_t time)
{
	struct sampled_thread *thread =
		thread_table_get(&sampler->threads, record->pid, record->tid);
	if (thread == NULL)
		return fail_memory();
	thread->born_at = MAX(thread->born_at, time);
	thread->exec_at = MAX(thread->exec_at, time);
	thread->hands_on_from = MIN(thread->hands_on_from, time);
	note_known(sampler, thread, time);
	thread->outlived_exit &= thread->exited_at > time;
	return 0;
}

static bool runs_on(pid_t pid)
{
	char line[STAT_LINE_SIZE];
	AUTO_CLOSE int folder = process_open_folder(pid);
	return folder >= 0 && process_read_file(folder, "stat", line, sizeof(line)) > 0 &&
	       (stat_number(line, STAT_FLAGS) & PF_EXITING) == 0;
}

/* At an exec that gains privileges, the kernel removes the events and reports that as an exit. */
static int on_exit_of(struct proc_sampler *sampler, const struct task_record *record, uint64_t time)
{
	struct sampled_thread *thread =
		thread_table_get(&sampler->threads, record->pid, record->tid);
	if (thread == NULL)
		return fail_memory();
	thread->exited_at = MAX(thread->exited_at, time);
	thread->outlived_exit =
		thread->tid == thread->pid && !thread_is_alive(thread) && runs_on(thread->pid);
	return 0;
}

static void note_file(struct proc_sampler *sampler, const struct mmap_record *record)
{
	uint64_t hash = text_hash(record->identity, sizeof(record->identity));
	uint64_t *seen = &sampler->seen_files[hash % ARRAY_LEN(sampler->seen_files)];
	if (*seen != hash)
		sampler->new_file_at = MAX(sampler->new_file_at, time_of(&record->header));
	*seen = hash;
}

static int note_thread(struct proc_sampler *sampler, const struct perf_event_header *record)
{
	if (record->type == PERF_RECORD_FORK)
		return on_fork(sampler, (const void *)record, time_of(record));
	if (record->type == PERF_RECORD_EXIT)
		return on_exit_of(sampler, (const void *)record, time_of(record));
	if (record->type == PERF_RECORD_COMM && (record->misc & PERF_RECORD_MISC_COMM_EXEC))
		return on_exec(sampler, (const void *)record, time_of(record));
	return 0;
}

static int add_change(struct proc_sampler *sampler, const struct perf_event_header *record)
{
	/* read_ring() has seen that loss coming. */
	if (record->type == PERF_RECORD_LOST) {
		sampler->counts.lost_changes += ((const struct lost_record *)record)->count;
		return 0;
	}

	/* A change that the recording cannot take, as it comes too late, is as good as lost. */
	int error = 0;
	if (proc_recording_add_perf(sampler->recording, &sampler->events.changes, record,
				    record->size) < 0) {
		error = shortage_if(true);
		sampler->counts.lost_changes++;
		sampler->lost_from = MIN(sampler->lost_from, time_of(record));
	}
	if (record->type == PERF_RECORD_MMAP2)
		note_file(sampler, (const void *)record);
	return error < 0 ? error : note_thread(sampler, record);
}

/*
 * The kernel reports a loss with the next record, which may come long after the samples that it
 * affects. So a ring counts as having lost changes from when the largest would not have fitted.
 */
static int read_ring(struct proc_sampler *sampler, struct cpu *cpu)
{
	struct perf_ring *ring = &cpu->changes;
	uint64_t full = ring->position + ring->size - MAX_CHANGE_SIZE;
	uint64_t last_sure = NEVER;
	int error = 0;
	while (error == 0 && (perf_ring_has_record(ring) || perf_ring_refresh(ring))) {
		const struct perf_event_header *record =
			perf_ring_next(ring, sampler->spare_record);
		if (ring->position <= full)
			last_sure = time_of(record);
		error = add_change(sampler, record);
	}
	if (last_sure == NEVER)
		return error;

	perf_ring_release(ring);
	perf_ring_refresh(ring);
	if (ring->end > full)
		sampler->lost_from = MIN(sampler->lost_from, last_sure);
	return error;
}

static int add_loss(struct proc_sampler *sampler, uint64_t time)
{
	struct proc_change loss = { .size = sizeof(loss), .kind = PROC_CHANGE_LOSS, .time = time };
	return shortage_if(proc_recording_add(sampler->recording, &loss) < 0);
}

int changes_reread(struct proc_sampler *sampler, pid_t pid)
{
	struct sampled_thread *main_thread = thread_table_get(&sampler->threads, pid, pid);
	if (main_thread == NULL)
		return fail_memory();
	if (main_thread->known_from > sampler->gap.until)
		return 0;
	int error =
		shortage_if(proc_recording_add_process(sampler->recording, pid, clock_now()) < 0);
	main_thread->known_from = clock_now();
	return error;
}

static int recover(struct proc_sampler *sampler)
{
	uint64_t lost_from = sampler->lost_from;
	uint64_t now = clock_now();
	bool is_last_gap_past = sampler->gap.until < sampler->read_until || sampler->gap.until == 0;
	sampler->gap.from = is_last_gap_past ? lost_from : MIN(sampler->gap.from, lost_from);
	sampler->gap.until = now;
	thread_table_check(&sampler->threads, now);

	int error = add_loss(sampler, lost_from);
	if (error == 0)
		error = add_loss(sampler, now);
	for (size_t i = 0; error == 0 && i < sampler->threads.all.count; i++)
		if (thread_is_alive(sampler->threads.all.items[i]))
			error = changes_reread(sampler, sampler->threads.all.items[i]->pid);
	if (error == 0)
		sampler->lost_from = NEVER;
	return error;
}

int changes_read(struct proc_sampler *sampler)
{
	VECTOR_FOR(cpu, &sampler->events.cpus) {
		int error = read_ring(sampler, cpu);
		if (error < 0)
			return error;
	}
	return sampler->lost_from != NEVER ? recover(sampler) : 0;
}
