/* SPDX-License-Identifier: BSD-2-Clause */
#include "trace/sampling/samples.h"

#include "trace/sampling/changes.h"
#include "trace/sampling/perf_sample.h"

/* The auxiliary vector on a new stack has addresses of code, which could pass for one caller. */
#define MIN_FRAMES_OF_PROOF 4

static void add_kernel_frames(struct proc_sampler *sampler, const struct proc_perf_sample *raw,
			      struct proc_sample *sample)
{
	sample->kernel = sampler->kernel;
	sample->kernel_frames = sampler->kernel_frames;
	sample->kernel_frame_count = MIN(raw->kernel_chain_count, MAX_KERNEL_FRAMES);
	for (size_t i = 0; i < sample->kernel_frame_count; i++)
		sampler->kernel_frames[i] = (struct proc_addr){ raw->kernel_chain[i], i > 0 };
}

/* The stack is the last field but for a word, and the kernel fills its room as far as it can. */
static bool copy_is_full(const struct perf_event_header *record, const struct proc_perf_sample *raw)
{
	const char *room_end = (const char *)record + record->size - sizeof(uint64_t);
	return raw->stack_size > 0 && (const char *)raw->stack + raw->stack_size == room_end;
}

static int walk(struct proc_sampler *sampler, struct proc_handle *handle,
		const struct proc_perf_sample *raw, struct proc_sample *sample)
{
	struct proc_unwind_options options = { .size = sizeof(options),
					       .tid = raw->tid,
					       .regs = &raw->regs,
					       .stack = raw->stack,
					       .stack_size = raw->stack_size,
					       .stack_addr = raw->regs.sp };
	ssize_t count = proc_unwind_opts(handle, &options, sampler->frames, MAX_USER_FRAMES,
					 &sample->stack_end);
	sample->frame_count = (size_t)MAX(count, 0);
	return shortage_if(count < 0);
}

/*
 * For most of an exec, a thread has the registers of the old program and the mappings of the new.
 * Nothing reports the end of that. A sample outside the kernel proves it. So does a walk that gets
 * anywhere, as the new stack has no return addresses until then.
 */
static bool may_be_in_exec(struct sampled_thread *thread, const struct proc_perf_sample *raw,
			   const struct proc_sample *sample)
{
	bool is_whole = sample->stack_end == PROC_STACK_COMPLETE && raw->stack_size > 0;
	if (raw->in_kernel && !is_whole && sample->frame_count < MIN_FRAMES_OF_PROOF)
		return thread->in_program_at < thread->exec_at;
	thread->in_program_at = raw->time;
	return false;
}

static int add_user_frames(struct proc_sampler *sampler, struct sampled_thread *thread,
			   const struct proc_perf_sample *raw, struct proc_sample *sample)
{
	/* If its fork was among the lost changes, this is the first that we hear of a process. */
	if (changes_are_missing(sampler, raw->pid, raw->time))
		return changes_reread(sampler, raw->pid);

	struct proc_handle *handle = proc_recording_at(sampler->recording, raw->pid, raw->time);
	if (handle == NULL)
		return shortage_if(true);
	if (proc_get_thread_name(handle, raw->tid, sampler->thread_name, PROC_THREAD_NAME_MAX) == 0)
		sample->thread_name = sampler->thread_name;

	/* The kernel's own workers in a process, as for io_uring, have no stack there. */
	if (!raw->has_regs || (raw->regs.pc == 0 && raw->regs.sp == 0)) {
		sample->stack_end = PROC_STACK_COMPLETE;
		return 0;
	}

	int error = walk(sampler, handle, raw, sample);
	if (may_be_in_exec(thread, raw, sample)) {
		sample->frame_count = 0;
		sample->stack_end = PROC_STACK_UNREADABLE;
	}
	sample->handle = sample->frame_count > 0 ? handle : NULL;
	return error;
}

static int give(struct proc_sampler *sampler, struct sampled_thread *thread,
		const struct perf_event_header *record, const struct proc_perf_sample *raw)
{
	struct proc_sample sample = { .pid = raw->pid,
				      .tid = raw->tid,
				      .thread_name = "",
				      .time = raw->time,
				      .period = raw->period,
				      .frames = sampler->frames,
				      .stack_end = PROC_STACK_UNREADABLE };
	add_kernel_frames(sampler, raw, &sample);
	int error = add_user_frames(sampler, thread, raw, &sample);
	if (sample.stack_end == PROC_STACK_UNREADABLE && sample.frame_count > 0 &&
	    copy_is_full(record, raw))
		sample.stack_end = PROC_STACK_TRUNCATED;
	return error < 0 ? error : backlog_give_or_hold(sampler, &sample);
}

static int on_sample(struct proc_sampler *sampler, size_t cpu_index,
		     const struct perf_event_header *record)
{
	struct proc_perf_sample raw;
	int error = perf_sample_parse(&sampler->events.samples, record, record->size, &raw);
	if (error < 0)
		return error;

	const struct sampled_thread *main_thread = thread_table_find(&sampler->threads, raw.pid);
	if (main_thread != NULL && main_thread->attach.from <= raw.time &&
	    raw.time <= main_thread->attach.until) {
		sampler->time_in_attaches += raw.period;
		return 0;
	}

	struct sampled_thread *thread = thread_table_get(&sampler->threads, raw.pid, raw.tid);
	if (thread == NULL)
		return fail_memory();
	if (thread_claim(thread, cpu_index, raw.id, raw.time))
		return give(sampler, thread, record, &raw);
	sampler->has_duplicates = true;
	return 0;
}

static int read_record(struct proc_sampler *sampler, struct cpu *cpu)
{
	const struct perf_event_header *record =
		perf_ring_next(&cpu->samples, sampler->spare_record);
	int error = 0;
	if (record->type == PERF_RECORD_SAMPLE)
		error = on_sample(sampler, (size_t)(cpu - sampler->events.cpus.items), record);
	else if (record->type == PERF_RECORD_LOST)
		sampler->counts.lost_samples += ((const struct lost_record *)record)->count;
	else if (record->type == PERF_RECORD_THROTTLE)
		sampler->counts.throttles++;
	perf_ring_release(&cpu->samples);
	return error;
}

/* The other records have something else in the place of the time, and need no order. */
static uint64_t next_time(const struct perf_ring *ring)
{
	if (!perf_ring_has_record(ring))
		return NEVER;
	bool is_sample = perf_ring_header(ring).type == PERF_RECORD_SAMPLE;
	return is_sample ? perf_ring_peek(ring, SAMPLE_TIME_WORD) : 0;
}

/* This runs for each sample, among hundreds of processors, so it touches no ring. */
static struct cpu *earliest_cpu(struct events *events)
{
	struct cpu *earliest = NULL;
	uint64_t earliest_time = NEVER;
	VECTOR_FOR(cpu, &events->cpus)
		if (cpu->next_time < earliest_time) {
			earliest = cpu;
			earliest_time = cpu->next_time;
		}
	return earliest;
}

int samples_read(struct proc_sampler *sampler)
{
	VECTOR_FOR(cpu, &sampler->events.cpus)
		cpu->next_time = next_time(&cpu->samples);

	int error = 0;
	while (error == 0 && !sampler->is_interrupted) {
		struct cpu *cpu = earliest_cpu(&sampler->events);
		if (cpu == NULL)
			break;
		error = read_record(sampler, cpu);
		cpu->next_time = next_time(&cpu->samples);
	}
	return error;
}
