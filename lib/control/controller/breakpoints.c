/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Setting and deleting one breakpoint. The target may unmap or rewrite its code at any time, so the
 * saved code is put back only where a trap still is.
 */
#include "control/controller/breakpoints_private.h"

static void note_trap(struct traced_process *p, struct breakpoint *breakpoint)
{
	breakpoint->had_trap = true;
	p->vm->breakpoints.any_had_trap = true;
}

void breakpoint_unpublish_if_gone(struct traced_process *p, const struct breakpoint *breakpoint)
{
	if (!breakpoint_has_trap(breakpoint))
		vm_withdraw_trap(p, breakpoint->addr);
}

int breakpoint_insert_trap(struct traced_process *p, struct breakpoint *breakpoint)
{
	if (breakpoint->register_only)
		return -EBUSY;
	if (!vm_publish_trap(p, breakpoint->addr, breakpoint->code.first))
		return -ENOMEM;
	code_unit unit = p->vm->breakpoints.traps_out ? breakpoint->code.first : TRAP_INSTRUCTION;
	int error = tracee_poke(tracee_of(p), breakpoint->addr, unit);

	/* A copy of the code has its trap already, and may lie where we cannot write. */
	if (error == -EFAULT && tracee_peek(tracee_of(p), breakpoint->addr) == unit)
		error = 0;
	if (error == 0)
		note_trap(p, breakpoint);
	else
		breakpoint_unpublish_if_gone(p, breakpoint);
	return error;
}

int breakpoint_restore_code(struct tracee tracee, const struct breakpoint *breakpoint, int64_t unit)
{
	if (unit != TRAP_INSTRUCTION)
		return unit == -EAGAIN ? -EAGAIN : 0;
	int error = tracee_poke(tracee, breakpoint->addr, breakpoint->code.first);
	return error == -ESRCH ? 0 : error;
}

static bool trap_is_out(const struct traced_process *p, const struct breakpoint *breakpoint)
{
	return p->vm->breakpoints.traps_out || p->vm->breakpoints.lifted == breakpoint->addr;
}

bool breakpoint_is_intact(const struct traced_process *p, const struct breakpoint *breakpoint,
			  int64_t unit)
{
	if (breakpoint->owners == 0 || unit < 0)
		return false;
	if (breakpoint->in_register)
		return unit == breakpoint->code.first || unit == TRAP_INSTRUCTION ||
		       breakpoint->register_only;
	if (trap_is_out(p, breakpoint))
		return unit == breakpoint->code.first;
	return unit == TRAP_INSTRUCTION &&
	       (breakpoint->owners != OWNER_DUPLICATE || copy_is_intact(p, breakpoint));
}

bool breakpoint_was_overwritten(const struct traced_process *p, const struct breakpoint *breakpoint,
				int64_t unit)
{
	return breakpoint_has_trap(breakpoint) && !trap_is_out(p, breakpoint) &&
	       !breakpoint->copied && unit != TRAP_INSTRUCTION && unit == breakpoint->code.first &&
	       copy_is_intact(p, breakpoint);
}

void breakpoint_drop(struct traced_process *p, struct breakpoint *breakpoint)
{
	breakpoint->vanished |= breakpoint_has_trap(breakpoint);
	breakpoint_free_register(p, breakpoint);
	breakpoint->owners = 0;
	breakpoint_unpublish_if_gone(p, breakpoint);
}

static void hide_other_traps(const struct traced_process *p, uint64_t addr, code_unit *units,
			     size_t count)
{
	for (size_t i = 0; i < count; i++) {
		const struct breakpoint *other = units[i] == TRAP_INSTRUCTION
							 ? breakpoint_find(p, addr + i * TRAP_SIZE)
							 : NULL;
		if (other != NULL && other->had_trap)
			units[i] = other->code.first;
	}
}

/* Finds or makes the record of an address, and reads its code anew unless it is still in use. */
static int prepare_record(struct traced_process *p, uint64_t addr, struct site site,
			  struct breakpoint **result)
{
	if (addr % TRAP_SIZE != 0)
		return -EINVAL;
	struct code_sample code;
	int error = addr != 0 ? tracee_sample(tracee_of(p), addr, &code) : -EFAULT;
	struct breakpoint *slot = error == 0 ? breakpoint_find_or_add(p, addr) : NULL;
	if (slot == NULL)
		return error < 0 ? error : -ENOMEM;
	*result = slot;
	if (breakpoint_is_intact(p, slot, code.first))
		return 0;

	if (!site.checked && may_be_uprobe((const unsigned char *)&code + BYTES_BEFORE))
		return -EADDRINUSE;
	bool trap_left_over =
		code.first == TRAP_INSTRUCTION && slot->had_trap && copy_is_intact(p, slot);
	if (site.original_known)
		code.first = site.original;
	else if (trap_left_over)
		code.first = slot->code.first;

	hide_other_traps(p, addr - BYTES_BEFORE, code.before, UNITS_BEFORE);
	hide_other_traps(p, addr + TRAP_SIZE, code.after, UNITS_AFTER);
	breakpoint_drop(p, slot);
	slot->code = code;
	slot->movable = (struct movable){ 0 };
	slot->origin = 0;
	slot->copied = false;
	slot->register_only = site.register_only;
	if (site.register_only)
		note_trap(p, slot);
	return 0;
}

int breakpoint_set(struct traced_process *p, uint64_t addr, enum breakpoint_owner owner,
		   struct site site)
{
	struct breakpoint *slot = NULL;
	int error = prepare_record(p, addr, site, &slot);
	if (error < 0)
		return error;
	if ((slot->owners & owner) != 0)
		return -EEXIST;

	/*
	 * A trap that is there already, and is no uprobe's, must be used even if a register would
	 * be better.
	 */
	bool has_trap = tracee_peek(tracee_of(p), addr) == TRAP_INSTRUCTION;
	bool needs_register = slot->register_only || (slot->guarded && !has_trap);
	bool wants_register = needs_register || (site.expects_uprobe && !has_trap);
	if (slot->owners == 0 && wants_register && owner != OWNER_MAPPER)
		breakpoints_make_room_in_registers(p);
	if (slot->owners == 0 && !(wants_register && breakpoint_take_register(p, slot)))
		error = needs_register ? -EBUSY : breakpoint_insert_trap(p, slot);
	if (error < 0)
		return error;
	slot->owners |= (uint8_t)owner;
	if (owner == OWNER_CLIENT) {
		slot->is_probe = !site.expects_uprobe;
		slot->movable = site.movable;
	}

	/*
	 * No interrupt is needed for the loader's hook: until it is set, every task stops at its
	 * system calls, and loads its registers when it resumes.
	 */
	if (owner != OWNER_LOADER)
		breakpoint_interrupt_for_register(p, slot);
	return 0;
}

/*
 * If we have a trap at the address, its breakpoint moves to a register to make way for the uprobe.
 */
int breakpoint_guard(struct traced_process *p, uint64_t addr, struct site site)
{
	struct breakpoint *slot = NULL;
	int error = prepare_record(p, addr, site, &slot);
	if (error < 0)
		return error;

	if (breakpoint_has_trap(slot)) {
		if (slot->owners != OWNER_MAPPER)
			breakpoints_make_room_in_registers(p);
		if (slot->owners != OWNER_MAPPER && !breakpoint_take_register(p, slot))
			return -EBUSY;
		error = breakpoint_restore_code(tracee_of(p), slot,
						tracee_peek(tracee_of(p), addr));
		if (error < 0) {
			breakpoint_free_register(p, slot);
			return error;
		}
		slot->owners = slot->in_register ? slot->owners : 0;
		breakpoint_unpublish_if_gone(p, slot);
		breakpoint_interrupt_for_register(p, slot);
	}
	slot->guarded = true;
	slot->uprobe = UPROBE_AWAITED;
	note_trap(p, slot);
	return 0;
}

/* The record keeps `had_trap`, since the uprobe's trap may have been copied. */
int breakpoint_unguard(struct traced_process *p, uint64_t addr)
{
	struct breakpoint *slot = breakpoint_find(p, addr);
	if (slot == NULL || !slot->guarded)
		return -ENOENT;
	slot->guarded = false;
	return 0;
}

int breakpoint_delete(struct traced_process *p, uint64_t addr, enum breakpoint_owner owner)
{
	struct breakpoint *breakpoint = breakpoint_find(p, addr);
	if (breakpoint == NULL || (breakpoint->owners & owner) == 0)
		return -ENOENT;

	if (breakpoint->owners == owner && !breakpoint->in_register) {
		int64_t unit = tracee_peek(tracee_of(p), addr);
		int error = unit == -EAGAIN || breakpoint_is_intact(p, breakpoint, unit)
				    ? breakpoint_restore_code(tracee_of(p), breakpoint, unit)
				    : 0;
		if (error < 0)
			return error;
		if (owner == OWNER_CLIENT && breakpoint_was_overwritten(p, breakpoint, unit))
			report_failure(p, FAILURE_OVERWRITTEN, addr);
	}
	breakpoint->owners &= (uint8_t)~owner;
	if (breakpoint->owners == 0)
		breakpoint_free_register(p, breakpoint);
	breakpoint_unpublish_if_gone(p, breakpoint);
	return 0;
}

void breakpoint_note_removed_copy(struct traced_process *p, uint64_t addr)
{
	struct breakpoint *slot = breakpoint_find_or_add(p, addr);
	if (slot == NULL || slot->in_register || (slot->had_trap && !slot->copied))
		return;
	*slot = (struct breakpoint){
		.addr = addr, .code.first = TRAP_INSTRUCTION, .had_trap = true, .copied = true
	};
	breakpoint_unpublish_if_gone(p, slot);
}

bool breakpoint_write(struct traced_process *p, uint64_t addr, bool as_trap)
{
	const struct breakpoint *breakpoint = breakpoint_find(p, addr);
	if (!breakpoint_has_trap(breakpoint) || p->vm->breakpoints.traps_out)
		return true;
	int error = tracee_poke(tracee_of(p), addr,
				as_trap ? TRAP_INSTRUCTION : breakpoint->code.first);
	if (error == 0 || error == -ESRCH)
		return true;
	report_failure(p, as_trap ? FAILURE_NOT_SET : FAILURE_TRAP_LEFT, addr);
	return false;
}

bool breakpoint_lift_trap(struct traced_process *p, uint64_t addr)
{
	if (!breakpoint_write(p, addr, false))
		return false;
	p->vm->breakpoints.lifted = addr;
	p->vm->breakpoints.lifted_for = p;
	return true;
}

void breakpoint_lower_trap(struct traced_process *p)
{
	breakpoint_write(p, p->vm->breakpoints.lifted, true);
	p->vm->breakpoints.lifted = 0;
	p->vm->breakpoints.lifted_for = NULL;
}
