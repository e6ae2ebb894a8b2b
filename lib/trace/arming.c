/* SPDX-License-Identifier: BSD-2-Clause */
#include "trace/arming.h"

#include "base/clock.h"
#include "trace/process.h"

/* How often to look for busy breakpoints. So many hits cost about as much as a group of uprobes. */
#define HITS_PER_CHECK 4096

static int classify(const struct trace_process *process, uint64_t addr)
{
	unsigned char code[UPROBE_CODE_SIZE];
	if (target_read(space_target(process->space), addr, code, sizeof(code)) != sizeof(code))
		return PROC_UPROBE_UNSAFE;
	return (int)process->arch->classify_uprobe_site(code);
}

static enum place_use use_of(const struct trace_process *process, const struct point *point)
{
	return places_use(&process->trace->places, point);
}

static bool can_have_uprobe(const struct trace_process *process, const struct point *point)
{
	return process->uses_uprobes && point->file_offset != PROC_UNKNOWN &&
	       !point->uprobe_refused && kernel_can_run(process->trace->kernel, &point->plan->site);
}

/*
 * A point that always holds its thread would gain nothing. One instruction that the kernel refuses
 * fails its whole group, so doubtful ones are not tried.
 */
static bool suits_uprobe(const struct trace_process *process, const struct point *point)
{
	return can_have_uprobe(process, point) && (point->plan->site.flags & PLAN_HOLD) == 0 &&
	       classify(process, point->addr) == PROC_UPROBE_SAFE;
}

static bool lacks_engine(const struct point *point)
{
	return point->plan != point->armed && !point->has_breakpoint;
}

/* A place that has had a uprobe gets more, even beyond the engine's room. */
static bool needs_uprobe(const struct trace_process *process, const struct point *point)
{
	return lacks_engine(point) && use_of(process, point) == PLACE_UPROBES &&
	       can_have_uprobe(process, point);
}

static bool wants_uprobe(const struct trace_process *process, const struct point *point)
{
	return lacks_engine(point) && use_of(process, point) == PLACE_UNUSED &&
	       suits_uprobe(process, point);
}

static int tell_controller(struct trace_process *process, const struct point *point, bool is_uprobe)
{
	uint32_t number = 0;
	int error = plan_number(point->plan, process->family, process->control, &number);
	if (error < 0)
		return error;
	return is_uprobe ? control_guard_recorded_uprobe(process->control, point->addr, number)
			 : control_set_recorded_breakpoint(process->control, point->addr, number);
}

static void note_armed(struct point *point)
{
	point->armed = point->plan;
	point->armed_at = clock_now();
}

static int attach_group(struct trace_process *process, struct point *const *group, size_t count)
{
	struct probed_module *owner = group[0]->owner;
	AUTO_FREE struct uprobe *uprobes = calloc(count, sizeof(*uprobes));
	char path[PATH_MAX];
	if (uprobes == NULL || VECTOR_RESERVE(&owner->groups, 1) < 0)
		return fail_memory();
	for (size_t i = 0; i < count; i++) {
		uint64_t tag = group[i]->uprobe_tag + 1U;
		uprobes[i] = (struct uprobe){ group[i]->addr | tag << TAG_SHIFT,
					      group[i]->file_offset, &group[i]->plan->site };
	}

	struct uprobe_group *attached;
	int error = space_file_path(process->space, owner->module, path);
	if (error == 0)
		error = kernel_attach(process->trace->kernel, process->pid, path, uprobes, count,
				      &attached);
	if (error != 0)
		return error;

	/* The kernel silently writes no trap if the first thread has exited, or the code has moved.
	 */
	for (size_t i = 0; i < count; i++) {
		if (classify(process, group[i]->addr) != PROC_UPROBE_TRAPPED) {
			kernel_detach(process->trace->kernel, attached, false);
			return -ENXIO;
		}
	}
	owner->groups.items[owner->groups.count++] = attached;
	return 0;
}

/* NOLINTNEXTLINE(misc-no-recursion): each level halves the group. */
static void add_group(struct trace_process *process, struct point *const *group, size_t count)
{
	int error = count > 0 ? attach_group(process, group, count) : 0;
	if (error == -EILSEQ && count > 1) {
		add_group(process, group, count / 2);
		add_group(process, group + count / 2, count - count / 2);
		return;
	}
	for (size_t i = 0; i < count; i++) {
		struct point *point = group[i];
		if (error == 0) {
			point->has_uprobe = true;
			point->uprobe_tag++;
			note_armed(point);
			process_note_failure(
				process, point->owner,
				places_set_use(&process->trace->places, point, PLACE_UPROBES));
		} else if (!point->has_uprobe && !point->has_parents_uprobe) {
			point->uprobe_refused = true;
			control_unguard_uprobe(process->control, point->addr);
		}
	}
}

/* The controller must know of a uprobe before its trap can be copied. */
static void add_uprobes(struct trace_process *process, struct point **group, size_t count)
{
	size_t guarded = 0;
	for (size_t i = 0; i < count; i++)
		if (group[i]->has_parents_uprobe || tell_controller(process, group[i], true) == 0)
			group[guarded++] = group[i];
	add_group(process, group, guarded);
}

/* With too many, they get breakpoints, and those that turn out to be busy get uprobes later. */
static void add_module_uprobes(struct trace_process *process, const struct probed_module *probed)
{
	struct kernel_engine *kernel = process->trace->kernel;
	size_t max = kernel_max_group_size(kernel);
	VECTOR(struct point *) group = { 0 };
	int error = 0;
	for (struct point *point = probed->points; point != NULL && error == 0; point = point->next)
		if (needs_uprobe(process, point))
			error = VECTOR_PUSH(&group, point);

	size_t needed = group.count;
	for (struct point *point = probed->points; point != NULL && error == 0; point = point->next)
		if (group.count - needed <= max && wants_uprobe(process, point))
			error = VECTOR_PUSH(&group, point);
	bool all_fit = group.count - needed <= max && kernel_has_room(kernel, group.count);
	add_uprobes(process, group.items, all_fit ? group.count : needed);
	free(group.items);
}

static int claim_for_breakpoints(struct trace_process *process, const struct point *point)
{
	if (process->trace->kernel == NULL || point->file_offset == PROC_UNKNOWN)
		return 0;
	if (use_of(process, point) == PLACE_UPROBES && !process_is_alone(process))
		return fail(EBUSY, "a breakpoint lies where other processes have a uprobe");
	return places_set_use(&process->trace->places, point, PLACE_BREAKPOINTS);
}

static int set_breakpoint(struct trace_process *process, struct point *point)
{
	int error = tell_controller(process, point, false);
	point->has_breakpoint |= error == 0;
	if (error == 0)
		process_note_failure(process, point->owner, claim_for_breakpoints(process, point));
	return error;
}

/* The controller lowers semaphores again at the detach, if we are killed, and in other children. */
static void raise_semaphores(struct trace_process *process, const struct point *point)
{
	for (struct action *action = point->actions; action != NULL; action = action->next) {
		if (action->semaphore_addr == 0 || action->is_raised)
			continue;
		int error = control_raise_semaphore(process->control, action->semaphore_addr);
		action->is_raised = error == 0;
		process_note_failure(process, point->owner, error);
	}
}

/* A point that cannot be armed is not tried again. */
static void finish_point(struct trace_process *process, struct point *point)
{
	int error = 0;
	if (point->plan != point->armed) {
		error = point->has_uprobe ? fail(ENOSPC, "a uprobe cannot be given a second task")
					  : set_breakpoint(process, point);
		note_armed(point);
	}
	if (error == 0 && (point->roles & AWAITED_ROLES) != 0 && process->trace->kernel != NULL)
		error = kernel_add_site(process->trace->kernel, process->pid, point->addr);
	process_note_failure(process, point->owner, error);
	raise_semaphores(process, point);
}

void arm_points(struct trace_process *process)
{
	for (struct probed_module *each = process->points.modules; each; each = each->next) {
		if (!each->unarmed)
			continue;
		each->unarmed = false;
		if (process->uses_uprobes)
			add_module_uprobes(process, each);
		for (struct point *point = each->points; point != NULL; point = point->next)
			finish_point(process, point);
	}
}

void arm_point(struct trace_process *process, struct point *point)
{
	if (point->plan == point->armed)
		return;
	if (needs_uprobe(process, point) ||
	    (wants_uprobe(process, point) && kernel_has_room(process->trace->kernel, 1)))
		add_uprobes(process, &point, 1);
	finish_point(process, point);
}

void disarm_if_unused(struct trace_process *process, struct point *point)
{
	if (point->actions != NULL || point->roles != 0 || !point->has_breakpoint ||
	    control_delete_breakpoint(process->control, point->addr) < 0)
		return;
	point->has_breakpoint = false;
	point->plan = point->armed = NULL;
}

static void detach_groups(struct trace_process *process, struct probed_module *probed,
			  bool is_unmapped)
{
	VECTOR_FOR(group, &probed->groups)
		kernel_detach(process->trace->kernel, *group, is_unmapped);
	probed->groups.count = 0;
}

void disarm_unmapped(struct trace_process *process, struct probed_module *probed)
{
	detach_groups(process, probed, true);
	free(probed->groups.items);
	for (const struct point *point = probed->points; point != NULL; point = point->next)
		if ((point->roles & AWAITED_ROLES) != 0 && process->trace->kernel != NULL)
			kernel_remove_site(process->trace->kernel, process->pid, point->addr);
}

bool has_uprobes(const struct trace_process *process)
{
	for (const struct probed_module *each = process->points.modules; each; each = each->next)
		if (each->groups.count > 0)
			return true;
	return false;
}

static bool is_busy(const struct trace_process *process, const struct point *point)
{
	size_t share = HITS_PER_CHECK / kernel_max_group_size(process->trace->kernel);
	return point->has_breakpoint && point->recent_hits > share && suits_uprobe(process, point);
}

static void forget_hits(struct trace_process *process)
{
	process->recent_hits = 0;
	for (struct probed_module *each = process->points.modules; each; each = each->next)
		for (struct point *point = each->points; point != NULL; point = point->next)
			point->recent_hits = 0;
}

static bool any_is_busy(const struct trace_process *process)
{
	for (const struct probed_module *each = process->points.modules; each; each = each->next)
		for (const struct point *point = each->points; point != NULL; point = point->next)
			if (is_busy(process, point))
				return true;
	return false;
}

/* Other processes would lose the hits of their breakpoints, as would the parent of a vfork. */
void arm_note_hit(struct trace_process *process, struct point *point)
{
	if (!process->uses_uprobes || process->is_stopping || process->lender != NULL)
		return;
	point->recent_hits++;
	if (++process->recent_hits < HITS_PER_CHECK)
		return;
	if (process_is_alone(process) && kernel_has_room(process->trace->kernel, 1) &&
	    any_is_busy(process) && !places_are_contested(&process->trace->places))
		process->is_stopping = control_stop(process->control) == 0;
	else
		forget_hits(process);
}

/* A thread that has its record, but has yet to get past the trap, would get a second one. */
static void spare_current_points(struct trace_process *process)
{
	struct target *target = space_target(process->space);
	ssize_t count = target_threads(target, NULL, 0);
	AUTO_FREE pid_t *tids = calloc((size_t)MAX(count, 1), sizeof(*tids));
	if (tids == NULL || count <= 0 || target_threads(target, tids, (size_t)count) != count) {
		forget_hits(process);
		return;
	}
	for (ssize_t i = 0; i < count; i++) {
		struct proc_regs regs;
		struct point *point = target_get_regs(target, tids[i], &regs) == 0
					      ? points_find(process, regs.pc)
					      : NULL;
		if (point != NULL)
			point->recent_hits = 0;
	}
}

static void unarm(struct point *point)
{
	point->has_breakpoint = point->has_uprobe = false;
	point->armed = NULL;
	point->owner->unarmed = true;
}

static void remove_busy_breakpoints(struct trace_process *process, struct probed_module *probed)
{
	for (struct point *point = probed->points; point != NULL; point = point->next) {
		if (process_is_alone(process) && is_busy(process, point) &&
		    control_delete_breakpoint(process->control, point->addr) == 0) {
			places_set_use(&process->trace->places, point, PLACE_UNUSED);
			unarm(point);
		}
	}
}

static void remove_uprobes(struct trace_process *process, struct probed_module *probed)
{
	for (struct point *point = probed->points; point != NULL; point = point->next) {
		if (point->has_uprobe) {
			control_unguard_uprobe(process->control, point->addr);
			unarm(point);
		}
	}
	detach_groups(process, probed, false);
}

void arm_while_stopped(struct trace_process *process)
{
	if (process->uses_uprobes)
		spare_current_points(process);
	for (struct probed_module *each = process->points.modules; each; each = each->next) {
		if (process->uses_uprobes)
			remove_busy_breakpoints(process, each);
		else
			remove_uprobes(process, each);
	}
	forget_hits(process);
	arm_points(process);
}
