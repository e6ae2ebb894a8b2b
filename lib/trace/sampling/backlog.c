/* SPDX-License-Identifier: BSD-2-Clause */
#include "trace/sampling/backlog.h"

#include "base/text.h"
#include "trace/sampling/sampler.h"

/* Beyond this, the oldest samples are visited with the names that there are. */
#define MAX_BACKLOG_SIZE (64 * MIB)

struct held_stack {
	struct registered link;
	size_t users;
	size_t frame_count;
	size_t kernel_frame_count;
	struct proc_addr frames[]; /* the kernel's come last */
};

struct held_sample {
	uint64_t time;
	struct held_stack *stack;
	pid_t tid;
	enum proc_stack_end stack_end;
	char thread_name[PROC_THREAD_NAME_MAX];
};

struct held_process {
	pid_t pid;
	VECTOR(struct held_sample) samples; /* the oldest first */
};

static size_t stack_size(const struct held_stack *stack)
{
	return sizeof(*stack) +
	       (stack->frame_count + stack->kernel_frame_count) * sizeof(struct proc_addr);
}

/* The padding stays zero, so that whole stacks can be hashed and compared. */
static void copy_frames(struct proc_addr *to, const struct proc_addr *from, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		to[i].addr = from[i].addr;
		to[i].is_return = from[i].is_return;
	}
}

static struct held_stack *share_stack(struct backlog *backlog, const struct proc_sample *sample)
{
	size_t frames_size =
		(sample->frame_count + sample->kernel_frame_count) * sizeof(struct proc_addr);
	AUTO_FREE struct held_stack *stack = calloc(1, sizeof(*stack) + frames_size);
	if (stack == NULL || registry_reserve(&backlog->stacks) < 0)
		return NULL;
	stack->frame_count = sample->frame_count;
	stack->kernel_frame_count = sample->kernel_frame_count;
	copy_frames(stack->frames, sample->frames, sample->frame_count);
	copy_frames(stack->frames + sample->frame_count, sample->kernel_frames,
		    sample->kernel_frame_count);

	/* The key's last word tells apart stacks that have the same hash. */
	struct registry_key *key = &stack->link.key;
	*key = (struct registry_key){ { text_hash(stack->frames, frames_size), stack->frame_count,
					stack->kernel_frame_count } };
	for (struct held_stack *known; (known = registry_find(&backlog->stacks, key)) != NULL;
	     key->words[3]++)
		if (memcmp(known->frames, stack->frames, frames_size) == 0) {
			known->users++;
			return known;
		}
	stack->users = 1;
	backlog->size += stack_size(stack);
	registry_add(&backlog->stacks, &stack->link);
	return TAKE(stack);
}

static void drop_sample(struct backlog *backlog, const struct held_sample *held)
{
	backlog->size -= sizeof(*held);
	if (--held->stack->users > 0)
		return;
	backlog->size -= stack_size(held->stack);
	registry_remove(&backlog->stacks, &held->stack->link);
	free(held->stack);
}

void backlog_deinit(struct backlog *backlog)
{
	VECTOR_FOR(process, &backlog->processes) {
		VECTOR_FOR(held, &process->samples)
			drop_sample(backlog, held);
		free(process->samples.items);
	}
	free(backlog->processes.items);
	registry_deinit(&backlog->stacks);
}

static struct held_process *process_of(struct backlog *backlog, pid_t pid)
{
	VECTOR_FOR(process, &backlog->processes)
		if (process->pid == pid)
			return process;
	if (VECTOR_PUSH(&backlog->processes, (struct held_process){ .pid = pid }) < 0)
		return NULL;
	return &backlog->processes.items[backlog->processes.count - 1];
}

static int hold(struct backlog *backlog, const struct proc_sample *sample)
{
	struct held_process *process = process_of(backlog, sample->pid);
	if (process == NULL || VECTOR_RESERVE(&process->samples, 1) < 0)
		return fail_memory();
	struct held_sample held = { .time = sample->time,
				    .stack = share_stack(backlog, sample),
				    .tid = sample->tid,
				    .stack_end = sample->stack_end };
	if (held.stack == NULL)
		return fail_memory();
	text_copy(held.thread_name, sizeof(held.thread_name), sample->thread_name);
	process->samples.items[process->samples.count++] = held;
	backlog->size += sizeof(held);
	return 0;
}

size_t backlog_count(const struct backlog *backlog)
{
	size_t count = 0;
	VECTOR_FOR(process, &backlog->processes)
		count += process->samples.count;
	return count;
}

static bool jitdump_is_behind(struct proc_handle *handle, uint64_t time)
{
	uint64_t told_until;
	return handle != NULL && proc_get_jitdump_time(handle, &told_until) == 0 &&
	       told_until != PROC_UNKNOWN && told_until < time;
}

static bool has_generated_code(const struct proc_sample *sample)
{
	for (size_t i = 0; i < sample->frame_count; i++) {
		struct proc_location found;
		if (proc_symbolize(sample->handle, &sample->frames[i], 1, &found, sizeof(found)) <
			    0 ||
		    found.object == NULL || (found.object->flags & PROC_OBJECT_JIT) != 0)
			return true;
	}
	return false;
}

int backlog_give_or_hold(struct proc_sampler *sampler, const struct proc_sample *sample)
{
	if (jitdump_is_behind(sample->handle, sample->time) && has_generated_code(sample))
		return hold(&sampler->backlog, sample);
	sampler_give(sampler, sample);
	return 0;
}

static void give(struct proc_sampler *sampler, pid_t pid, struct proc_handle *handle,
		 const struct held_sample *held)
{
	const struct held_stack *stack = held->stack;
	struct proc_sample sample = {
		.pid = pid,
		.tid = held->tid,
		.thread_name = held->thread_name,
		.time = held->time,
		.period = sampler->events.samples.sample_period,
		.handle = handle,
		.frames = stack->frames,
		.frame_count = handle != NULL ? stack->frame_count : 0,
		.stack_end = handle != NULL ? held->stack_end : PROC_STACK_UNREADABLE,
		.kernel = sampler->kernel,
		.kernel_frames = stack->frames + stack->frame_count,
		.kernel_frame_count = stack->kernel_frame_count,
	};
	sampler_give(sampler, &sample);
}

static int release_process(struct proc_sampler *sampler, struct held_process *process, bool all)
{
	struct backlog *backlog = &sampler->backlog;
	size_t done = 0;
	int error = 0;
	for (; done < process->samples.count && !sampler->is_interrupted; done++) {
		const struct held_sample *held = &process->samples.items[done];
		struct proc_handle *handle =
			proc_recording_at(sampler->recording, process->pid, held->time);
		error = shortage_if(handle == NULL);
		bool may_wait = !all && backlog->size <= MAX_BACKLOG_SIZE;
		if (error < 0 || (may_wait && jitdump_is_behind(handle, held->time)))
			break;
		give(sampler, process->pid, handle, held);
		drop_sample(backlog, held);
	}
	process->samples.count -= done;
	if (done > 0)
		memmove(process->samples.items, process->samples.items + done,
			process->samples.count * sizeof(struct held_sample));
	if (error < 0)
		return error;

	uint64_t oldest =
		process->samples.count > 0 ? process->samples.items[0].time : PROC_UNKNOWN;
	return shortage_if(proc_recording_keep(sampler->recording, process->pid, oldest) < 0);
}

int backlog_release(struct proc_sampler *sampler, bool all)
{
	struct backlog *backlog = &sampler->backlog;
	for (size_t i = backlog->processes.count; i-- > 0;) {
		struct held_process *process = &backlog->processes.items[i];
		int error = release_process(sampler, process, all);
		if (error < 0)
			return error;
		if (process->samples.count == 0) {
			free(process->samples.items);
			*process = backlog->processes.items[--backlog->processes.count];
		}
	}
	return 0;
}
