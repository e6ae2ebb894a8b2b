/* SPDX-License-Identifier: BSD-2-Clause */
#include "commands/trace/uprobes.h"

#include "commands/trace/counters.h"

#include <errno.h>

/* Each group holds a descriptor, and its removal waits for the kernel. */
#define MAX_GROUPS 128

static bool only_counts(const struct probe_point *point)
{
	for (const struct action *action = point->actions; action != NULL; action = action->next)
		if (action->at_resolver || action->probe->kind == PROBE_RETURN)
			return false;
	return point->actions != NULL && point->roles == 0 && point->pending_returns == 0;
}

/* One instruction that the kernel refuses fails its whole group, so doubtful ones are not tried. */
bool uprobes_can_count(const struct probe_points *points, const struct probe_point *point)
{
	return points->use_uprobes && points->uprobe_groups < MAX_GROUPS &&
	       point->module->path != NULL && point->file_offset != PROC_UNKNOWN &&
	       !point->uprobe_refused && only_counts(point) &&
	       proc_classify_uprobe_site(points->handle, point->addr) == PROC_UPROBE_SAFE;
}

static struct counters *create_group(pid_t pid, struct probe_point *const *group, size_t count)
{
	uint64_t file_offsets[MAX_UPROBES_AT_ONCE];
	for (size_t i = 0; i < count; i++)
		file_offsets[i] = group[i]->file_offset;
	return counters_create(pid, group[0]->module->path, file_offsets, count);
}

/*
 * The kernel silently writes no trap if the process's first thread has exited, or if the code has
 * been moved to anonymous memory. So look for the traps.
 */
static bool traps_are_written(struct proc_handle *handle, struct probe_point *const *group,
			      size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (proc_classify_uprobe_site(handle, group[i]->addr) != PROC_UPROBE_TRAPPED)
			return false;
	return true;
}

/* NOLINTNEXTLINE(misc-no-recursion): each level halves the group. */
static void add_group(struct probe_points *points, struct probe_point *const *group, size_t count)
{
	if (count == 0 || points->uprobe_groups == MAX_GROUPS)
		return;
	points->uprobe_groups++;

	struct counters *counters = create_group(proc_getpid(points->handle), group, count);
	if (counters == NULL && errno == COUNTERS_REFUSED && count > 1) {
		add_group(points, group, count / 2);
		add_group(points, group + count / 2, count - count / 2);
		return;
	}
	if (counters != NULL && traps_are_written(points->handle, group, count)) {
		counters->next = group[0]->module->counters;
		group[0]->module->counters = counters;
		for (size_t i = 0; i < count; i++)
			group[i]->counter = &counters->values[i];
		return;
	}

	if (counters != NULL)
		counters_destroy(counters);
	for (size_t i = 0; i < count; i++)
		group[i]->uprobe_refused = true;
}

void uprobes_add(struct probe_points *points, struct module *module)
{
	struct probe_point *group[MAX_UPROBES_AT_ONCE];
	size_t count = 0;
	for (struct probe_point *point = module->points; point != NULL; point = point->next) {
		if (point->has_breakpoint || point->counter != NULL ||
		    !uprobes_can_count(points, point))
			continue;
		if (count == ARRAY_LEN(group))
			return;
		group[count++] = point;
	}

	size_t guarded = 0;
	for (size_t i = 0; i < count; i++)
		if (proc_guard_uprobe(points->handle, group[i]->addr) == 0)
			group[guarded++] = group[i];
	add_group(points, group, guarded);
	for (size_t i = 0; i < guarded; i++)
		if (group[i]->counter == NULL)
			proc_unguard_uprobe(points->handle, group[i]->addr);
}

void uprobes_collect(struct probe_point *point)
{
	if (point->counter == NULL)
		return;
	uint64_t hits = __atomic_exchange_n(point->counter, 0, __ATOMIC_RELAXED);
	for (struct action *action = point->actions; action != NULL; action = action->next)
		action->probe->count += hits;
}

void uprobes_remove(struct module *module)
{
	for (struct probe_point *point = module->points; point != NULL; point = point->next) {
		uprobes_collect(point);
		point->counter = NULL;
	}
	for (struct counters *group; (group = module->counters) != NULL; counters_destroy(group))
		module->counters = group->next;
}
