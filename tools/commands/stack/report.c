/* SPDX-License-Identifier: BSD-2-Clause */
#include "commands/stack/threads.h"
#include "common/core.h"

#include <string.h>

struct report {
	const struct threads *threads;
	const struct frame_printer *printer;
	struct output *out;
	struct proc_handle *core; /* NULL for a live process */
};

/* Threads with one stack, in the target's order. */
struct group {
	const struct thread **members;
	size_t count;
};

static const struct {
	const char *key;
	const char *phrase;
} wait_kinds[] = {
	[PROC_WAIT_MUTEX] = { "mutex", "for the mutex" },
	[PROC_WAIT_READ] = { "read", "to read-lock" },
	[PROC_WAIT_WRITE] = { "write", "to write-lock" },
	[PROC_WAIT_INTERNAL] = { "internal", "for the C library's lock" },
};

static int compare_strings(const char *a, const char *b)
{
	return a != NULL && b != NULL ? strcmp(a, b) : COMPARE(a != NULL, b != NULL);
}

static bool took_signal(const struct report *report, const struct thread *thread)
{
	return report->core != NULL && thread->activity.tid == proc_stopped_thread(report->core);
}

static void print_signal(const struct report *report, const struct thread *thread)
{
	if (report->core == NULL)
		return;
	const struct proc_core_info info = core_info(report->core);
	core_print_signal(report->out, took_signal(report, thread) ? &info : NULL);
}

static void print_wait_text(struct output *out, const struct thread *thread)
{
	text_printf(out, "waits %s ", wait_kinds[thread->wait.kind].phrase);
	text_name(out, thread->lock.label);
	if (thread->owner_tid != 0)
		text_printf(out, ", held by thread %d", thread->owner_tid);
	if (thread->owner_tid != 0 && thread->owner == NULL)
		text_printf(out, ", which has ended or is in another process");
}

static void print_activity_text(struct output *out, const struct thread *thread)
{
	const struct activity *activity = &thread->activity;
	if (activity->state != NULL || activity->syscall != NULL) {
		output_end_line(out);
		text_printf(out, " ");
	}
	if (activity->state != NULL)
		text_printf(out, " %s", activity->state);
	if (activity->syscall != NULL)
		text_printf(out, " in %s", activity->syscall);
	if (thread->waits_for_lock) {
		output_end_line(out);
		text_printf(out, "  ");
		print_wait_text(out, thread);
	}
}

/* The threads differ only in their ids and names. */
static void print_heading_text(const struct report *report, const struct thread *const *alike,
			       size_t count)
{
	struct output *out = report->out;
	if (count > 1)
		text_printf(out, "%zu threads:", count);
	else
		text_printf(out, "thread");
	for (size_t i = 0; i < count; i++) {
		const char *name = alike[i]->activity.name;
		text_printf(out, "%s %d", i > 0 ? "," : "", alike[i]->activity.tid);
		if (name == NULL ||
		    (i + 1 < count && compare_strings(name, alike[i + 1]->activity.name) == 0))
			continue;
		text_printf(out, " (");
		text_name(out, name);
		text_printf(out, ")");
	}
	print_signal(report, alike[0]);
	print_activity_text(out, alike[0]);
}

static void print_wait_json(struct output *out, const struct thread *thread)
{
	if (!thread->waits_for_lock) {
		json_null(out, "waits_for");
		return;
	}
	json_begin_object(out, "waits_for");
	json_string(out, "kind", wait_kinds[thread->wait.kind].key);
	json_addr(out, "address", thread->lock.addr);
	json_string(out, "symbol", thread->lock.symbol);
	if (thread->owner_tid != 0)
		json_number(out, "owner", thread->owner_tid);
	else
		json_null(out, "owner");
	json_bool(out, "timed", thread->wait.is_timed);
	json_end_object(out);
}

static void print_cycle_json(struct output *out, const struct thread *first)
{
	if (first == NULL) {
		json_null(out, "deadlock");
		return;
	}
	json_begin_array(out, "deadlock");
	const struct thread *member = first;
	do {
		json_number(out, NULL, member->activity.tid);
		member = member->owner;
	} while (member != first);
	json_end_array(out);
}

static void print_thread_json(const struct report *report, const struct thread *thread)
{
	struct output *out = report->out;
	json_number(out, "tid", thread->activity.tid);
	json_string(out, "name", thread->activity.name);
	print_signal(report, thread);
	json_string(out, "state", thread->activity.state);
	json_string(out, "syscall", thread->activity.syscall);
	print_wait_json(out, thread);
	print_cycle_json(out, thread->cycle);
}

static void print_members_json(const struct report *report, struct group group)
{
	json_number(report->out, "count", (int64_t)group.count);
	json_begin_array(report->out, "threads");
	for (size_t i = 0; i < group.count; i++) {
		json_begin_object(report->out, NULL);
		print_thread_json(report, group.members[i]);
		json_end_object(report->out);
	}
	json_end_array(report->out);
}

static bool are_alike(const struct report *report, const struct thread *a, const struct thread *b)
{
	return compare_strings(a->activity.state, b->activity.state) == 0 &&
	       compare_strings(a->activity.syscall, b->activity.syscall) == 0 &&
	       a->lock.addr == b->lock.addr && !took_signal(report, a) && !took_signal(report, b);
}

static void print_members_text(const struct report *report, struct group group)
{
	for (size_t first = 0, end = 0; first < group.count; first = end) {
		for (end++; end < group.count; end++)
			if (!are_alike(report, group.members[first], group.members[end]))
				break;
		if (first > 0)
			output_end_line(report->out);
		print_heading_text(report, group.members + first, end - first);
	}
}

/* In JSON, a group has the keys of its first thread too. */
static void print_group(const struct report *report, struct group group, bool lists_members)
{
	struct output *out = report->out;
	const struct thread *first = group.members[0];
	if (out->json) {
		json_begin_object(out, NULL);
		print_thread_json(report, first);
		if (lists_members)
			print_members_json(report, group);
	} else {
		print_members_text(report, group);
	}
	frame_print_stack(report->printer, report->threads->frames + first->first,
			  report->threads->locations + first->first, first->depth, first->problem);
	if (out->json)
		json_end_object(out);
	output_end_line(out);
}

static void print_cycle_text(struct output *out, const struct thread *first)
{
	bool is_timed = false;
	const struct thread *member = first;
	output_end_line(out);
	text_printf(out, "deadlock:");
	do {
		text_printf(out, " thread %d ->", member->activity.tid);
		is_timed |= member->wait.is_timed;
		member = member->owner;
	} while (member != first);
	text_printf(out, " thread %d%s", first->activity.tid,
		    is_timed ? ", until a wait times out" : "");
	output_end_line(out);
	do {
		text_printf(out, "  thread %d ", member->activity.tid);
		print_wait_text(out, member);
		output_end_line(out);
		member = member->owner;
	} while (member != first);
}

static int compare_stacks(const struct threads *threads, const struct thread *a,
			  const struct thread *b)
{
	int order = COMPARE(a->depth, b->depth);
	for (size_t i = 0; order == 0 && i < a->depth; i++)
		order = COMPARE(threads->frames[a->first + i].addr,
				threads->frames[b->first + i].addr);
	return order != 0 ? order : compare_strings(a->problem, b->problem);
}

static int compare_threads(const void *left, const void *right, void *arg)
{
	const struct report *report = arg;
	const struct thread *a = *(const struct thread *const *)left;
	const struct thread *b = *(const struct thread *const *)right;
	int order = compare_stacks(report->threads, a, b);
	return order != 0 ? order : COMPARE(a, b);
}

static int compare_groups(const void *a, const void *b)
{
	return COMPARE(((const struct group *)a)->members[0],
		       ((const struct group *)b)->members[0]);
}

/* Fills `groups`, which point into `order`, and returns how many there are. */
static size_t make_groups(struct report *report, bool joins, const struct thread **order,
			  struct group *groups)
{
	const struct threads *threads = report->threads;
	for (size_t i = 0; i < threads->count; i++)
		order[i] = &threads->items[i];
	if (joins)
		qsort_r(order, threads->count, sizeof(const struct thread *), compare_threads,
			report);

	size_t count = 0;
	for (size_t i = 0; i < threads->count; i++) {
		if (!joins || i == 0 || compare_stacks(threads, order[i - 1], order[i]) != 0)
			groups[count++].members = &order[i];
		groups[count - 1].count++;
	}
	qsort(groups, count, sizeof(*groups), compare_groups);
	return count;
}

int threads_print(const struct threads *threads, const struct frame_printer *printer,
		  const struct target *target, bool groups)
{
	struct output *out = printer->out;
	struct report report = { threads, printer, out,
				 target->core != NULL ? target->handle : NULL };
	AUTO_FREE const struct thread **order =
		must(calloc(threads->count + 1, sizeof(const struct thread *)));
	AUTO_FREE struct group *list = must(calloc(threads->count + 1, sizeof(*list)));
	size_t count = make_groups(&report, groups, order, list);
	for (size_t i = 0; i < count && out->error == 0; i++) {
		if (i > 0 && !out->json)
			output_end_line(out);
		print_group(&report, list[i], groups);
	}

	int status = EXIT_SUCCESS;
	for (size_t i = 0; i < threads->count && out->error == 0; i++) {
		const struct thread *thread = &threads->items[i];
		if (thread->cycle == thread && !out->json)
			print_cycle_text(out, thread);
		if (thread->depth == 0 && thread->problem != NULL)
			status = complain("thread %d: %s", thread->activity.tid, thread->problem);
	}
	return status;
}
