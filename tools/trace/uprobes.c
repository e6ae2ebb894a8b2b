/* SPDX-License-Identifier: BSD-2-Clause */
#include "trace/uprobes.h"

#include "trace/counters.h"

#include <errno.h>
#include <string.h>

/* Each group holds a descriptor, and its removal waits for the kernel. */
#define MAX_GROUPS 128

/*
 * The kernel refuses some instructions, which fails their whole group, and some kernels take a
 * vector instruction's opcode for that of a jump. These go to breakpoints without being tried.
 */
static bool suits_kernel(const unsigned char code[2])
{
	static const unsigned char doubtful[] = {
		0x62, 0x8f, 0xc4, 0xc5, 0xd5,		  /* vector and extended encodings */
		0x26, 0x2e, 0x36, 0x3e, 0xf0,		  /* segment and lock prefixes */
		0xcc, 0xcd, 0xcf, 0xf1, 0xf4, 0xfa, 0xfb, /* traps, and what is privileged */
		0x9c, 0x9d,				  /* pushf and popf see the step */
	};
	bool is_system_call = code[0] == 0x0f && code[1] == 0x05;
	return !is_system_call && memchr(doubtful, code[0], sizeof(doubtful)) == NULL;
}

static bool only_counts(const struct point *point)
{
	const struct action *first = point->actions;
	for (const struct action *action = first; action != NULL; action = action->next)
		if (action->at_resolver || action->probe->kind == PROBE_RETURN ||
		    action->semaphore_addr != first->semaphore_addr ||
		    (action->semaphore_addr != 0 && action->semaphore_file_offset == 0))
			return false;
	return first != NULL;
}

static bool can_count(struct proc_handle *handle, const struct point *point)
{
	unsigned char code[2];
	return !point->trapped && point->counter == NULL && point->file_offset != PROC_UNKNOWN &&
	       only_counts(point) && proc_read(handle, code, sizeof(code), point->addr) == 0 &&
	       suits_kernel(code);
}

static struct counters *create_group(pid_t pid, struct point *const *group, size_t count)
{
	AUTO_FREE uint64_t *offsets = must(calloc(2 * count, sizeof(*offsets)));
	for (size_t i = 0; i < count; i++) {
		offsets[i] = group[i]->file_offset;
		offsets[count + i] = group[i]->actions->semaphore_file_offset;
	}
	const struct counter_sites sites = { group[0]->module->path, offsets, offsets + count,
					     count };
	return counters_create(pid, &sites);
}

/* The kernel plants nothing, and says nothing, in a process whose first thread has exited. */
static bool is_planted(struct proc_handle *handle, const struct point *point)
{
	unsigned char byte;
	return proc_read(handle, &byte, 1, point->addr) == 0 && byte == 0xcc;
}

/* NOLINTNEXTLINE(misc-no-recursion): each level halves the group. */
static void add_group(struct points *points, struct point *const *group, size_t count)
{
	if (count == 0 || points->uprobe_groups == MAX_GROUPS)
		return;
	points->uprobe_groups++;

	struct counters *counters = create_group(proc_getpid(points->handle), group, count);
	if (counters == NULL && errno == COUNTERS_REFUSED && count > 1) {
		add_group(points, group, count / 2);
		add_group(points, group + count / 2, count - count / 2);
	} else if (counters != NULL && !is_planted(points->handle, group[0])) {
		counters_destroy(counters);
	} else if (counters != NULL) {
		counters->next = group[0]->module->counters;
		group[0]->module->counters = counters;
		for (size_t i = 0; i < count; i++)
			group[i]->counter = &counters->values[i];
	}
}

void uprobes_add(struct points *points, struct module *module)
{
	/* A uprobe runs the file's copy of its instruction, which 32-bit loaders may relocate. */
	if (module->path == NULL || proc_getmodel(points->handle) != PR_MODEL_LP64)
		return;

	size_t count = 0;
	for (struct point *point = module->points; point != NULL; point = point->next)
		count++;
	AUTO_FREE struct point **group = must(calloc(count + 1, sizeof(struct point *)));
	count = 0;
	for (struct point *point = module->points; point != NULL; point = point->next)
		if (can_count(points->handle, point))
			group[count++] = point;
	add_group(points, group, count);
}

void uprobes_collect(struct point *point)
{
	if (point->counter == NULL)
		return;
	uint64_t hits = __atomic_exchange_n(point->counter, 0, __ATOMIC_RELAXED);
	for (struct action *action = point->actions; action != NULL; action = action->next)
		action->probe->count += hits;
}

void uprobes_remove(struct module *module)
{
	for (struct point *point = module->points; point != NULL; point = point->next) {
		uprobes_collect(point);
		point->counter = NULL;
	}
	for (struct counters *group; (group = module->counters) != NULL; counters_destroy(group))
		module->counters = group->next;
}
