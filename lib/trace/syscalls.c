/* SPDX-License-Identifier: BSD-2-Clause */
#include "trace/syscalls.h"

#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "trace/process.h"
#include "trace/recopy.h"
#include "trace/stacks.h"

static struct proc_syscall_id id_of(const struct raw_record *raw)
{
	long number = (long)raw->where;
	return (struct proc_syscall_id){ raw->abi, number, syscall_name(raw->abi, number) };
}

static const struct raw_record *entry_of(const struct trace_thread *thread)
{
	return (const struct raw_record *)thread->syscall.entry.items;
}

static const struct syscall_wish *wish_of(const struct proc_trace *trace,
					  const struct raw_record *entry)
{
	return &trace->syscalls.wishes[entry->abi][syscall_plan_index((long)entry->where)];
}

static const struct syscall_plan *plan_of(const struct proc_trace *trace,
					  const struct raw_record *entry)
{
	return &trace->syscalls.plans->of[entry->abi][syscall_plan_index((long)entry->where)];
}

/* `exit` is NULL if the call has not returned. */
static void give(const struct trace_thread *thread, enum proc_record_kind kind, uint64_t time,
		 const struct raw_record *exit)
{
	struct proc_trace *trace = thread->process->trace;
	const struct raw_record *entry = entry_of(thread);
	const struct syscall_wish *wish = wish_of(trace, entry);
	bool is_entry = kind == PROC_RECORD_SYSENTRY;
	if ((wish->flags & (is_entry ? PROC_SYSCALL_ENTRY : PROC_SYSCALL_EXIT)) == 0)
		return;

	struct proc_record record = process_record(thread->process, kind, thread->tid, time);
	record.elapsed = time - MIN(time, entry->time);
	record.syscall = id_of(entry);
	record.cookie = wish->cookie;
	record.has_result = !is_entry && exit != NULL;
	record.result = record.has_result ? (int64_t)exit->values[0] : 0;
	record.has_stack = (wish->flags & PROC_SYSCALL_STACK) != 0;
	record.frames = thread->syscall.frames.items;
	record.frame_count = thread->syscall.frames.count;
	record.stack_end = thread->syscall.stack_end;
	values_of_syscall(&trace->values, plan_of(trace, entry), entry, exit, is_entry, &record);
	trace_give(trace, &record);
}

static void give_entry_if_due(struct trace_thread *thread, const struct raw_record *exit)
{
	if (thread->syscall.entry_is_due)
		give(thread, PROC_RECORD_SYSENTRY, entry_of(thread)->time, exit);
	thread->syscall.entry_is_due = false;
}

static void unlist(struct trace_thread *thread)
{
	if (thread->syscall.may_block)
		TAILQ_REMOVE(&thread->process->trace->in_calls, thread, in_calls);
	thread->syscall.may_block = false;
}

static void close_call(struct trace_thread *thread, uint64_t time, const struct raw_record *exit)
{
	if (!thread->syscall.is_open)
		return;
	give_entry_if_due(thread, exit);
	give(thread, PROC_RECORD_SYSEXIT, time, exit);
	unlist(thread);
	thread->syscall.is_open = false;
}

static int keep_stack(struct trace_thread *thread, const struct raw_record *raw)
{
	struct open_syscall *call = &thread->syscall;
	struct proc_record walked = { .frame_count = 0 };
	call->frames.count = 0;
	if ((plan_of(thread->process->trace, raw)->flags & PLAN_STACK) == 0)
		return 0;

	int error = stack_of_record(thread->process, raw, NULL, &walked);
	if (error == 0)
		error = VECTOR_RESERVE(&call->frames, walked.frame_count);
	for (size_t i = 0; error == 0 && i < walked.frame_count; i++)
		call->frames.items[call->frames.count++] = walked.frames[i];
	call->stack_end = walked.stack_end;
	return error;
}

static void append_item(struct raw_record *record, const struct raw_item *item)
{
	memcpy((char *)record + record->size, item, raw_item_span(item->size));
	record->size += (uint32_t)raw_item_span(item->size);
}

/* Copies an entry without its stack. The copies of `patch`, if any, replace its own. */
static void copy_entry(struct raw_record *to, const struct raw_record *from,
		       const struct raw_record *patch)
{
	size_t size = sizeof(*from) + from->value_count * sizeof(uint64_t);
	memcpy(to, from, size);
	to->size = (uint32_t)size;
	FOR_EACH_ITEM(item, from)
		if (item->source < PROC_MAX_ARGS &&
		    (patch == NULL || raw_find_item(patch, item->source) == NULL))
			append_item(to, item);
	if (patch != NULL)
		FOR_EACH_ITEM(item, patch)
			append_item(to, item);
}

static int keep_entry(struct open_syscall *call, const struct raw_record *raw)
{
	const struct raw_item *stack = raw_find_item(raw, ITEM_STACK);
	size_t size = raw->size - (stack != NULL ? stack->size : 0);
	int error = VECTOR_RESERVE(&call->entry, size / sizeof(uint64_t));
	if (error == 0)
		copy_entry((struct raw_record *)call->entry.items, raw, NULL);
	return error;
}

static int patch_entry(struct trace_thread *thread, const struct raw_record *patch)
{
	size_t size = (size_t)entry_of(thread)->size + patch->size;
	void *patched = malloc(size);
	if (patched == NULL)
		return fail_memory();
	copy_entry(patched, entry_of(thread), patch);
	free(thread->syscall.entry.items);
	thread->syscall.entry.items = patched;
	thread->syscall.entry.capacity = size / sizeof(uint64_t);
	give_entry_if_due(thread, NULL);
	return 0;
}

static bool lacks_a_copy(const struct raw_record *raw)
{
	FOR_EACH_ITEM(item, raw)
		if (item->source < PROC_MAX_ARGS && item->end == PROC_DATA_UNREADABLE)
			return true;
	return false;
}

int syscall_on_entry(struct trace_process *process, const struct raw_record *raw)
{
	struct proc_trace *trace = process->trace;
	struct trace_thread *thread;
	int error = thread_find_or_add(process, raw->tid, &thread);
	if (error != 0)
		return error;
	struct open_syscall *call = &thread->syscall;
	close_call(thread, raw->time, NULL);
	bool is_injected = call->awaits_injection && raw->where == call->injected;
	call->awaits_injection = false;
	if (is_injected)
		return 0;

	error = keep_stack(thread, raw);
	if (error == 0)
		error = keep_entry(call, raw);
	if (error < 0)
		return error;

	call->is_open = (plan_of(trace, raw)->flags & PLAN_EXIT) != 0;
	call->entry_is_due = true;
	if (trace->kernel == NULL || !lacks_a_copy(raw))
		give_entry_if_due(thread, NULL);
	call->may_block = call->is_open && (trace->options.blocked_ms != 0 || call->entry_is_due);
	if (call->may_block)
		TAILQ_INSERT_TAIL(&trace->in_calls, thread, in_calls);
	return 0;
}

int syscall_on_injection(struct trace_process *process, const struct raw_record *raw)
{
	struct trace_thread *thread;
	int error = thread_find_or_add(process, raw->tid, &thread);
	if (error != 0)
		return error;
	thread->syscall.awaits_injection = true;
	thread->syscall.injected = raw->where;
	return 0;
}

static bool is_exec(const struct raw_record *raw)
{
	const char *name = id_of(raw).name;
	return name != NULL && text_starts_with(name, "execve");
}

static bool is_in_exec(const struct trace_thread *thread)
{
	return thread != NULL && thread->syscall.is_open && is_exec(entry_of(thread));
}

/* A thread that execs takes the id of its process. */
static struct trace_thread *find_caller(const struct trace_process *process,
					const struct raw_record *exit)
{
	struct trace_thread *thread = thread_find(process, exit->tid);
	bool is_plain =
		thread != NULL && thread->syscall.is_open && entry_of(thread)->where == exit->where;
	if (is_plain || exit->values[0] != 0 || !is_exec(exit) || is_in_exec(thread))
		return thread;
	TAILQ_FOREACH(thread, &process->threads, in_process)
		if (is_in_exec(thread))
			break;
	return thread;
}

/* Returns NULL unless the kernel engine has left inputs of the thread's call unread in `latest`. */
static struct raw_record *recopy(const struct trace_thread *thread, const struct raw_record *latest)
{
	const struct proc_trace *trace = thread->process->trace;
	const struct raw_record *entry = entry_of(thread);
	return trace->kernel != NULL
		       ? recopy_inputs(thread->process, plan_of(trace, entry), entry, latest)
		       : NULL;
}

static int close_with_exit(struct trace_thread *thread, const struct raw_record *exit)
{
	AUTO_FREE struct raw_record *patch = recopy(thread, exit);
	AUTO_FREE struct raw_record *patched =
		patch != NULL ? malloc((size_t)exit->size + patch->size) : NULL;
	if (patched != NULL)
		copy_entry(patched, exit, patch);
	close_call(thread, exit->time, patched != NULL ? patched : exit);
	return patch != NULL && patched == NULL ? fail_memory() : 0;
}

int syscall_on_exit(struct trace_process *process, const struct raw_record *raw)
{
	struct trace_thread *thread = find_caller(process, raw);
	if (thread == NULL || !thread->syscall.is_open)
		return 0;
	return raw_has_value(raw, 0) ? close_with_exit(thread, raw) : patch_entry(thread, raw);
}

void syscall_end_thread(struct trace_thread *thread, uint64_t time)
{
	close_call(thread, time, NULL);
	free(thread->syscall.entry.items);
	free(thread->syscall.frames.items);
}

void syscalls_give_blocked(struct proc_trace *trace, uint64_t now)
{
	unsigned blocked_ms = trace->options.blocked_ms;
	uint64_t limit = (blocked_ms != 0 ? blocked_ms : MAX_PAUSE_MS) * NS_PER_MS;
	for (struct trace_thread *thread; (thread = TAILQ_FIRST(&trace->in_calls)) != NULL &&
					  entry_of(thread)->time + limit <= now;) {
		unlist(thread);
		AUTO_FREE struct raw_record *patch =
			is_in_exec(thread) ? NULL : recopy(thread, entry_of(thread));
		if (patch != NULL)
			patch_entry(thread, patch);
		give_entry_if_due(thread, NULL);
		if (blocked_ms != 0)
			give(thread, PROC_RECORD_BLOCKED, now, NULL);
	}
}
