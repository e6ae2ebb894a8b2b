/* SPDX-License-Identifier: BSD-2-Clause */
#include "trace/records.h"

#include <string.h>

#include "trace/arming.h"
#include "trace/process.h"
#include "trace/stacks.h"

static int give_probe(const struct hit *hit, const struct action *action)
{
	struct trace_process *process = hit->process;
	struct proc_record record =
		process_record(process, PROC_RECORD_PROBE, hit->raw->tid, hit->raw->time);
	record.probe = &action->probe->info;
	values_of_site(&process->trace->values, action->values, action->value_count, hit->raw,
		       &record);
	int error = action->wants_stack ? stack_of_record(process, hit->raw, NULL, &record) : 0;
	if (error == 0)
		trace_give(process->trace, &record);
	return error;
}

/* The kernel runs the newest uprobe of an address first. */
static bool is_repeat(struct point *point, uint8_t tag)
{
	point->live_tag = MAX(point->live_tag, tag);
	return tag != 0 && tag < point->live_tag;
}

static int on_hit(struct trace_process *process, const struct raw_record *raw)
{
	uint8_t tag = (uint8_t)(raw->where >> TAG_SHIFT);
	struct point *point = points_find(process, raw->where - ((uint64_t)tag << TAG_SHIFT));
	if (point == NULL || is_repeat(point, tag))
		return 0;
	if (point->has_breakpoint)
		arm_note_hit(process, point);

	const struct hit hit = { process, point, raw };
	int error = jumps_on_arrival(&hit);
	for (const struct action *action = point->actions; action && error == 0;
	     action = action->next)
		if (!action->at_resolver && action->probe->info.kind != PROC_PROBE_RETURN)
			error = give_probe(&hit, action);
	if (error == 0)
		error = returns_on_hit(&hit);
	if (error == 0)
		error = jumps_on_hit(&hit);
	process->is_at_entry |= (point->roles & ROLE_PROGRAM_ENTRY) != 0;
	return error;
}

static int on_signal(struct trace_process *process, const struct raw_record *raw)
{
	struct trace_thread *thread;
	int error = thread_find_or_add(process, raw->tid, &thread);
	if (error != 0)
		return error;

	bool is_crash = raw->kind == RAW_CRASH;
	struct proc_record record = process_record(
		process, is_crash ? PROC_RECORD_CRASH : PROC_RECORD_SIGNAL, raw->tid, raw->time);
	if (is_crash) {
		error = space_refresh(process->space);
		if (!error_is_shortage(error))
			error = stack_of_record(process, raw, NULL, &record);
	} else {
		memcpy(&thread->last_signal, raw->values, sizeof(thread->last_signal));
	}
	record.signal = (int)raw->where;
	record.siginfo = &thread->last_signal;
	if (error == 0)
		trace_give(process->trace, &record);
	return error;
}

static void on_fork(struct trace_process *process, const struct raw_record *raw)
{
	struct proc_record record = process_record(process, PROC_RECORD_FORK, raw->tid, raw->time);
	record.child = (pid_t)raw->where;
	trace_give(process->trace, &record);
}

static int on_missed_hold(struct trace_process *process, const struct raw_record *raw)
{
	struct trace_thread *thread;
	int error = thread_find_or_add(process, raw->tid, &thread);
	if (error == 0)
		thread->child_missed_hold = true;
	return error;
}

static void on_thread_exit(struct trace_process *process, const struct raw_record *raw)
{
	struct trace_thread *thread = thread_find(process, raw->tid);
	if (thread != NULL)
		thread_end(thread, raw->time);
	struct proc_record record =
		process_record(process, PROC_RECORD_THREAD_EXIT, raw->tid, raw->time);
	trace_give(process->trace, &record);
}

int records_take_raw(struct proc_trace *trace, const struct raw_record *raw)
{
	struct trace_process *process = process_find(trace, raw->pid);
	if (process == NULL)
		return 0;
	process_look_for_objects(process);

	switch (raw->kind) {
	case RAW_SITE:
		return on_hit(process, raw);
	case RAW_SYSENTRY:
		return syscall_on_entry(process, raw);
	case RAW_SYSEXIT:
		return syscall_on_exit(process, raw);
	case RAW_SIGNAL:
	case RAW_CRASH:
		return on_signal(process, raw);
	case RAW_SIGCONT_LOST:
		process->owes_sigcont = true;
		return 0;
	case RAW_FORK:
		on_fork(process, raw);
		return 0;
	case RAW_INJECTION:
		return syscall_on_injection(process, raw);
	case RAW_MISSED_HOLD:
		return on_missed_hold(process, raw);
	case RAW_LEADER_EXITING:
		process->is_losing_leader = true;
		return 0;
	default:
		on_thread_exit(process, raw);
		return 0;
	}
}
