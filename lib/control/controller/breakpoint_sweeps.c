/* SPDX-License-Identifier: BSD-2-Clause */
/* Passes over all breakpoints: taking the traps out, and finding those that have been lost. */
#include "control/controller/breakpoints_private.h"

static void drop_and_report(struct traced_process *p, struct breakpoint *breakpoint, int64_t unit)
{
	if (breakpoint_was_overwritten(p, breakpoint, unit) &&
	    breakpoint_for_client(p, breakpoint->addr) != 0)
		report_failure(p, FAILURE_OVERWRITTEN, breakpoint->addr);
	breakpoint_drop(p, breakpoint);
}

bool breakpoints_take_out(struct traced_process *p)
{
	if (p->vm->breakpoints.traps_out)
		return true;
	struct tracee tracee = tracee_of(p);
	FOR_EACH_BREAKPOINT(slot, &p->vm->breakpoints) {
		if (!breakpoint_has_trap(slot))
			continue;
		int64_t unit = tracee_peek(tracee, slot->addr);
		int error = unit == -EAGAIN ? -EAGAIN : 0;
		if (breakpoint_is_intact(p, slot, unit))
			error = breakpoint_restore_code(tracee, slot, unit);
		else if (error == 0)
			drop_and_report(p, slot, unit);
		if (error == -EAGAIN)
			return false;
		if (error < 0)
			report_failure(p, FAILURE_TRAP_LEFT, slot->addr);
	}
	p->vm->breakpoints.traps_out = true;
	return true;
}

void breakpoints_put_back(struct traced_process *p)
{
	if (!p->vm->breakpoints.traps_out)
		return;
	breakpoints_drop_unmapped(p);
	p->vm->breakpoints.traps_out = false;
	FOR_EACH_BREAKPOINT(slot, &p->vm->breakpoints)
		if (breakpoint_has_trap(slot))
			breakpoint_write(p, slot->addr, true);
}

/*
 * Sets a breakpoint again. Unless we saw its code being replaced (`in_time`), the likely cause is
 * the removal of a uprobe, which may recur, so a register is the better place.
 */
static void repair(struct traced_process *p, struct breakpoint *breakpoint, bool in_time)
{
	/* It is left to the reply to that call's notice, or else to the next sweep. */
	if (!in_time && loader_is_mapping_over(p, breakpoint->addr))
		return;

	int error = !in_time && breakpoint_take_register(p, breakpoint)
			    ? 0
			    : breakpoint_insert_trap(p, breakpoint);
	breakpoint_unpublish_if_gone(p, breakpoint);
	breakpoint_interrupt_for_register(p, breakpoint);
	if ((!in_time || error < 0) && breakpoint_for_client(p, breakpoint->addr) != 0)
		report_failure(p, FAILURE_OVERWRITTEN, breakpoint->addr);
}

/*
 * If the code around a trap has changed too, the program may be moving it, and we leave it alone.
 */
void breakpoints_repair(struct traced_process *p, bool in_time)
{
	struct tracee tracee = tracee_of(p);
	FOR_EACH_BREAKPOINT(slot, &p->vm->breakpoints)
		if (breakpoint_has_trap(slot) &&
		    breakpoint_was_overwritten(p, slot, tracee_peek(tracee, slot->addr)))
			repair(p, slot, in_time);
}

/* The kernel puts no uprobe back in a page that was discarded, or read anew from its file. */
void breakpoints_check_uprobes(struct traced_process *p, bool all_due)
{
	struct tracee tracee = tracee_of(p);
	FOR_EACH_BREAKPOINT(slot, &p->vm->breakpoints) {
		if (!slot->guarded || slot->uprobe == UPROBE_LOST || breakpoint_has_trap(slot))
			continue;
		int64_t unit = tracee_peek(tracee, slot->addr);
		if (unit == TRAP_INSTRUCTION) {
			slot->uprobe = UPROBE_SEEN;
		} else if (unit == slot->code.first && (all_due || slot->uprobe == UPROBE_SEEN)) {
			slot->uprobe = UPROBE_LOST;
			report_failure(p, FAILURE_UPROBE_LOST, slot->addr);
		}
	}
}

void breakpoints_drop_unmapped(struct traced_process *p)
{
	struct tracee tracee = tracee_of(p);
	FOR_EACH_BREAKPOINT(slot, &p->vm->breakpoints) {
		if (slot->owners == 0 && !slot->guarded)
			continue;
		int64_t unit = tracee_peek(tracee, slot->addr);
		if (slot->guarded && unit == -EFAULT) {
			slot->guarded = false;
			slot->vanished = true;
		}
		if (breakpoint_was_overwritten(p, slot, unit))
			repair(p, slot, false);
		else if (unit != -EAGAIN && !breakpoint_is_intact(p, slot, unit))
			breakpoint_drop(p, slot);
	}
}

/*
 * A breakpoint may have been deleted since the fork, and the child still has its trap. But a trap
 * that the parent has too, where we have none, is not ours. Returns false if the trap is left.
 */
static bool remove_from_child(const struct traced_process *p, const struct breakpoint *slot,
			      struct tracee child)
{
	if (!slot->had_trap || (slot->copied && !copy_is_intact(p, slot)))
		return true;
	if (!breakpoint_has_trap(slot) && !slot->guarded &&
	    tracee_peek(tracee_of(p), slot->addr) == TRAP_INSTRUCTION)
		return true;
	return breakpoint_restore_code(child, slot, tracee_peek(child, slot->addr)) == 0;
}

void breakpoints_clean_child(struct traced_process *p, struct tracee child)
{
	FOR_EACH_BREAKPOINT(slot, &p->vm->breakpoints)
		if (!remove_from_child(p, slot, child))
			report_failure(p, FAILURE_TRAP_LEFT, slot->addr);
	copies_clean(p, child, false);
}

/* One that was set since the fork is not in the child yet, and some memory is not inherited. */
static void keep_in_child(struct traced_process *child, struct breakpoint *slot)
{
	int64_t unit = tracee_peek(tracee_of(child), slot->addr);
	if (unit == TRAP_INSTRUCTION)
		return;
	if (unit != slot->code.first || !copy_is_intact(child, slot)) {
		breakpoint_drop(child, slot);
	} else if (breakpoint_insert_trap(child, slot) < 0) {
		breakpoint_drop(child, slot);
		report_failure(child, FAILURE_NOT_SET, slot->addr);
	}
}

/* The announced uprobes were placed for the parent, and are taken out as from any other child. */
bool breakpoints_inherit(struct traced_process *child, struct traced_process *parent)
{
	struct breakpoints *table = &child->vm->breakpoints;
	if (!breakpoints_copy(table, &parent->vm->breakpoints))
		return false;
	table->traps_out = false;
	table->lifted = 0;
	table->lifted_for = NULL;
	FOR_EACH_BREAKPOINT(slot, table) {
		if (breakpoint_has_trap(slot))
			keep_in_child(child, slot);
		else if (!remove_from_child(parent, slot, tracee_of(child)))
			report_failure(child, FAILURE_TRAP_LEFT, slot->addr);
		slot->guarded = false;
	}
	return true;
}
