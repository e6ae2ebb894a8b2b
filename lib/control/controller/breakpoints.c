/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Setting and deleting breakpoints. The target may unmap or rewrite its code at any time, so a
 * saved byte is put back only over a trap.
 */
#include "control/controller/controller.h"

#define FIRST_CAPACITY 256

void breakpoints_forget(struct traced_process *p)
{
	struct breakpoints *table = &p->breakpoints;
	trap_table_clear(&p->mailbox->traps);
	block_destroy(table->slots, table->capacity * sizeof(*table->slots));
	freestanding_fill(table, 0, sizeof(*table));
}

/* Returns the slot that has `addr`, or the empty one where it belongs. */
static struct breakpoint *slot_for(struct breakpoint *slots, size_t capacity, uint64_t addr)
{
	for (size_t i = (addr * 0x9e3779b97f4a7c15U) >> 32;; i++) {
		struct breakpoint *slot = &slots[i & (capacity - 1)];
		if (slot->addr == addr || slot->addr == 0)
			return slot;
	}
}

struct breakpoint *breakpoint_find(const struct traced_process *p, uint64_t addr)
{
	if (p->breakpoints.slots == NULL)
		return NULL;
	struct breakpoint *slot = slot_for(p->breakpoints.slots, p->breakpoints.capacity, addr);
	return slot->addr != 0 ? slot : NULL;
}

static struct breakpoint *find_or_add(struct traced_process *p, uint64_t addr)
{
	struct breakpoints *table = &p->breakpoints;
	struct breakpoint *slot = breakpoint_find(p, addr);
	if (slot != NULL)
		return slot;

	if (table->used >= table->capacity / 2) {
		size_t capacity = MAX(2 * table->capacity, FIRST_CAPACITY);
		struct breakpoint *slots = block_create(capacity * sizeof(*slots));
		if (slots == NULL)
			return NULL;
		FOR_EACH_BREAKPOINT(old, table)
			if (old->addr != 0)
				*slot_for(slots, capacity, old->addr) = *old;
		block_destroy(table->slots, table->capacity * sizeof(*slots));
		table->slots = slots;
		table->capacity = capacity;
	}
	table->used++;
	slot = slot_for(table->slots, table->capacity, addr);
	slot->addr = addr;
	return slot;
}

unsigned breakpoint_owners(const struct traced_process *p, uint64_t addr)
{
	const struct breakpoint *breakpoint = breakpoint_find(p, addr);
	return breakpoint != NULL ? breakpoint->owners : 0;
}

uint64_t breakpoint_for_client(const struct traced_process *p, uint64_t addr)
{
	unsigned owners = breakpoint_owners(p, addr);
	if ((owners & OWNER_CLIENT) != 0)
		return addr;
	if ((owners & OWNER_DUPLICATE) == 0)
		return 0;
	const struct breakpoint *origin = breakpoint_find(p, breakpoint_find(p, addr)->origin);
	return breakpoint_is_wanted(origin) ? origin->addr : 0;
}

static uint64_t *register_of(struct breakpoints *table, uint64_t addr)
{
	for (size_t i = 0; i < DEBUG_REG_COUNT; i++)
		if (table->in_registers[i] == addr)
			return &table->in_registers[i];
	return NULL;
}

static void free_register(struct traced_process *p, struct breakpoint *breakpoint)
{
	if (breakpoint->in_register)
		*register_of(&p->breakpoints, breakpoint->addr) = 0;
	breakpoint->in_register = false;
}

static int load_registers(const struct traced_process *p, struct task *task)
{
	int error = debug_regs_load(task->tid, &task->debug_regs, p->breakpoints.in_registers);
	return error == -ESRCH ? 0 : error;
}

static void note_trap(struct traced_process *p, struct breakpoint *breakpoint)
{
	breakpoint->had_trap = true;
	p->breakpoints.any_had_trap = true;
}

/* Call this after a change that may have left a breakpoint without a trap. */
static void unpublish_if_gone(struct traced_process *p, const struct breakpoint *breakpoint)
{
	if (!breakpoint_has_trap(breakpoint))
		trap_table_remove(&p->mailbox->traps, breakpoint->addr);
}

static int insert_trap(struct traced_process *p, struct breakpoint *breakpoint)
{
	if (breakpoint->register_only)
		return -EBUSY;
	if (!trap_table_set(&p->mailbox->traps, breakpoint->addr, breakpoint->code.first))
		return -ENOMEM;
	code_unit unit = p->breakpoints.traps_out ? breakpoint->code.first : TRAP_INSTRUCTION;
	int error = tracee_poke(tracee_of(p), breakpoint->addr, unit);

	/* A copy has its trap already, and may lie where nothing can be written. */
	if (error == -EFAULT && tracee_peek(tracee_of(p), breakpoint->addr) == unit)
		error = 0;
	if (error == 0)
		note_trap(p, breakpoint);
	else
		unpublish_if_gone(p, breakpoint);
	return error;
}

/* Makes a breakpoint do with a trap. It is lost if a uprobe has come, or is to come. */
static bool leave_register(struct traced_process *p, struct breakpoint *breakpoint)
{
	free_register(p, breakpoint);
	if (!breakpoint->guarded &&
	    tracee_peek(tracee_of(p), breakpoint->addr) == breakpoint->code.first &&
	    insert_trap(p, breakpoint) == 0)
		return true;
	breakpoint->owners = 0;
	unpublish_if_gone(p, breakpoint);
	return false;
}

/* Ours on the C library's functions have a register only while nothing else needs it. */
static void make_room_in_registers(struct traced_process *p)
{
	for (size_t i = DEBUG_REG_COUNT; i-- > 0 && register_of(&p->breakpoints, 0) == NULL;)
		if (breakpoint_owners(p, p->breakpoints.in_registers[i]) == OWNER_MAPPER)
			leave_register(p, breakpoint_find(p, p->breakpoints.in_registers[i]));
}

/* Tasks get their registers as they resume. One that is held shows now whether that will work. */
static bool take_register(struct traced_process *p, struct breakpoint *breakpoint)
{
	uint64_t *free = register_of(&p->breakpoints, 0);
	if (free == NULL || p->breakpoints.registers_fail)
		return false;
	*free = breakpoint->addr;

	struct tracee tracee = tracee_of(p);
	if (tracee.held && load_registers(p, task_find(p, tracee.tid)) < 0) {
		*free = 0;
		return false;
	}
	breakpoint->in_register = true;
	return true;
}

static void interrupt_for_register(struct traced_process *p, const struct breakpoint *breakpoint)
{
	if (!breakpoint->in_register)
		return;
	FOR_EACH_TASK_IN(task, p, TASK_RUNNING)
		if (task_is_thread(task) &&
		    !debug_regs_break_at(&task->debug_regs, breakpoint->addr))
			task_interrupt(task);
}

/* `byte` is what tracee_peek() has given for its address. Memory that has gone needs no mending. */
static int restore(struct tracee tracee, const struct breakpoint *breakpoint, int64_t unit)
{
	if (unit != TRAP_INSTRUCTION)
		return unit == -EAGAIN ? -EAGAIN : 0;
	int error = tracee_poke(tracee, breakpoint->addr, breakpoint->code.first);
	return error == -ESRCH ? 0 : error;
}

/* Whether a breakpoint still stands in the code in which it was set, given the byte there now. */
static bool is_intact(const struct traced_process *p, const struct breakpoint *breakpoint,
		      int64_t unit)
{
	if (breakpoint->owners == 0 || unit < 0)
		return false;
	if (breakpoint->in_register)
		return unit == breakpoint->code.first || unit == TRAP_INSTRUCTION ||
		       breakpoint->register_only;
	if (p->breakpoints.traps_out)
		return unit == breakpoint->code.first;
	return unit == TRAP_INSTRUCTION &&
	       (breakpoint->owners != OWNER_DUPLICATE || copy_is_intact(p, breakpoint));
}

/* Whether its trap is gone from code that is otherwise as it was. */
static bool was_overwritten(const struct traced_process *p, const struct breakpoint *breakpoint,
			    int64_t unit)
{
	return breakpoint_has_trap(breakpoint) && !p->breakpoints.traps_out &&
	       !breakpoint->copied && unit != TRAP_INSTRUCTION && unit == breakpoint->code.first &&
	       copy_is_intact(p, breakpoint);
}

static void drop(struct traced_process *p, struct breakpoint *breakpoint)
{
	breakpoint->vanished |= breakpoint_has_trap(breakpoint);
	free_register(p, breakpoint);
	breakpoint->owners = 0;
	unpublish_if_gone(p, breakpoint);
}

static void lose(struct traced_process *p, struct breakpoint *breakpoint, int64_t unit)
{
	if (was_overwritten(p, breakpoint, unit) && breakpoint_for_client(p, breakpoint->addr) != 0)
		report_failure(p, FAILURE_OVERWRITTEN, breakpoint->addr);
	drop(p, breakpoint);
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

/* Brings the record of an address up to date, ready for a new owner. */
static int examine(struct traced_process *p, uint64_t addr, struct site site,
		   struct breakpoint **result)
{
	if (addr % TRAP_SIZE != 0)
		return -EINVAL;
	struct code_sample code;
	int error = addr != 0 ? tracee_sample(tracee_of(p), addr, &code) : -EFAULT;
	struct breakpoint *slot = error == 0 ? find_or_add(p, addr) : NULL;
	if (slot == NULL)
		return error < 0 ? error : -ENOMEM;
	*result = slot;
	if (is_intact(p, slot, code.first))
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
	drop(p, slot);
	slot->code = code;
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
	int error = examine(p, addr, site, &slot);
	if (error < 0)
		return error;
	if ((slot->owners & owner) != 0)
		return -EEXIST;

	/* A trap that is already there, and is no uprobe's, has to serve. */
	bool has_trap = tracee_peek(tracee_of(p), addr) == TRAP_INSTRUCTION;
	bool needs_register = slot->register_only || (slot->guarded && !has_trap);
	bool wants_register = needs_register || (site.expects_uprobe && !has_trap);
	if (slot->owners == 0 && wants_register && owner != OWNER_MAPPER)
		make_room_in_registers(p);
	if (slot->owners == 0 && !(wants_register && take_register(p, slot)))
		error = needs_register ? -EBUSY : insert_trap(p, slot);
	if (error < 0)
		return error;
	slot->owners |= (uint8_t)owner;
	if (owner == OWNER_CLIENT)
		slot->is_probe = !site.expects_uprobe;

	/* Until the loader's hook is set, all tasks stop at their system calls. */
	if (owner != OWNER_LOADER)
		interrupt_for_register(p, slot);
	return 0;
}

/* A trap of ours makes way for the uprobe. */
int breakpoint_guard(struct traced_process *p, uint64_t addr, struct site site)
{
	struct breakpoint *slot = NULL;
	int error = examine(p, addr, site, &slot);
	if (error < 0)
		return error;

	if (breakpoint_has_trap(slot)) {
		if (slot->owners != OWNER_MAPPER)
			make_room_in_registers(p);
		if (slot->owners != OWNER_MAPPER && !take_register(p, slot))
			return -EBUSY;
		error = restore(tracee_of(p), slot, tracee_peek(tracee_of(p), addr));
		if (error < 0) {
			free_register(p, slot);
			return error;
		}
		slot->owners = slot->in_register ? slot->owners : 0;
		unpublish_if_gone(p, slot);
		interrupt_for_register(p, slot);
	}
	slot->guarded = true;
	slot->uprobe = UPROBE_AWAITED;
	note_trap(p, slot);
	return 0;
}

/* The slot stays `planted`, since the uprobe's trap may have been copied. */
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
		int error = unit == -EAGAIN || is_intact(p, breakpoint, unit)
				    ? restore(tracee_of(p), breakpoint, unit)
				    : 0;
		if (error < 0)
			return error;
		if (owner == OWNER_CLIENT && was_overwritten(p, breakpoint, unit))
			report_failure(p, FAILURE_OVERWRITTEN, addr);
	}
	breakpoint->owners &= (uint8_t)~owner;
	if (breakpoint->owners == 0)
		free_register(p, breakpoint);
	unpublish_if_gone(p, breakpoint);
	return 0;
}

/* Other threads may have met the trap too, and have to be known when they stop for it. */
void breakpoint_note_removed_copy(struct traced_process *p, uint64_t addr)
{
	struct breakpoint *slot = find_or_add(p, addr);
	if (slot == NULL || slot->in_register || (slot->had_trap && !slot->copied))
		return;
	*slot = (struct breakpoint){
		.addr = addr, .code.first = TRAP_INSTRUCTION, .had_trap = true, .copied = true
	};
	unpublish_if_gone(p, slot);
}

bool breakpoint_expose(struct traced_process *p, uint64_t addr, bool exposed)
{
	const struct breakpoint *breakpoint = breakpoint_find(p, addr);
	if (!breakpoint_has_trap(breakpoint) || p->breakpoints.traps_out)
		return true;
	int error = tracee_poke(tracee_of(p), addr,
				exposed ? breakpoint->code.first : TRAP_INSTRUCTION);
	if (error == 0 || error == -ESRCH)
		return true;
	report_failure(p, exposed ? FAILURE_TRAP_LEFT : FAILURE_NOT_SET, addr);
	return false;
}

/* perf or another debugger may hold some threads' registers. Traps have to do from then on. */
static void give_up_registers(struct traced_process *p)
{
	p->breakpoints.registers_fail = true;
	for (size_t i = 0; i < DEBUG_REG_COUNT; i++) {
		struct breakpoint *breakpoint = breakpoint_find(p, p->breakpoints.in_registers[i]);
		if (breakpoint != NULL && !leave_register(p, breakpoint))
			report_failure(p, FAILURE_NOT_SET, breakpoint->addr);
	}
}

void breakpoints_load_registers(struct traced_process *p, struct task *task)
{
	if (load_registers(p, task) == 0)
		return;
	give_up_registers(p);
	breakpoints_unload_registers(task);
}

void breakpoints_unload_registers(struct task *task)
{
	static const uint64_t none[DEBUG_REG_COUNT];
	debug_regs_load(task->tid, &task->debug_regs, none);
}

bool breakpoints_take_out(struct traced_process *p)
{
	if (p->breakpoints.traps_out)
		return true;
	struct tracee tracee = tracee_of(p);
	FOR_EACH_BREAKPOINT(slot, &p->breakpoints) {
		if (!breakpoint_has_trap(slot))
			continue;
		int64_t unit = tracee_peek(tracee, slot->addr);
		int error = unit == -EAGAIN ? -EAGAIN : 0;
		if (is_intact(p, slot, unit))
			error = restore(tracee, slot, unit);
		else if (error == 0)
			lose(p, slot, unit);
		if (error == -EAGAIN)
			return false;
		if (error < 0)
			report_failure(p, FAILURE_TRAP_LEFT, slot->addr);
	}
	p->breakpoints.traps_out = true;
	return true;
}

void breakpoints_put_back(struct traced_process *p)
{
	if (!p->breakpoints.traps_out)
		return;
	breakpoints_drop_unmapped(p);
	p->breakpoints.traps_out = false;
	FOR_EACH_BREAKPOINT(slot, &p->breakpoints)
		if (breakpoint_has_trap(slot))
			breakpoint_expose(p, slot->addr, false);
}

/* Removing a uprobe takes any trap at its address along, so a register is the better place. */
static void repair(struct traced_process *p, struct breakpoint *breakpoint, bool in_time)
{
	int error = !in_time && take_register(p, breakpoint) ? 0 : insert_trap(p, breakpoint);
	unpublish_if_gone(p, breakpoint);
	interrupt_for_register(p, breakpoint);
	if ((!in_time || error < 0) && breakpoint_for_client(p, breakpoint->addr) != 0)
		report_failure(p, FAILURE_OVERWRITTEN, breakpoint->addr);
}

/* Code that is otherwise changed may be in the middle of being moved, and get its trap back. */
void breakpoints_repair(struct traced_process *p, bool in_time)
{
	struct tracee tracee = tracee_of(p);
	FOR_EACH_BREAKPOINT(slot, &p->breakpoints)
		if (breakpoint_has_trap(slot) &&
		    was_overwritten(p, slot, tracee_peek(tracee, slot->addr)))
			repair(p, slot, in_time);
}

/* The kernel puts no uprobe back in a page that was discarded, or read anew from its file. */
void breakpoints_check_uprobes(struct traced_process *p, bool all_due)
{
	struct tracee tracee = tracee_of(p);
	FOR_EACH_BREAKPOINT(slot, &p->breakpoints) {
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
	FOR_EACH_BREAKPOINT(slot, &p->breakpoints) {
		if (slot->owners == 0 && !slot->guarded)
			continue;
		int64_t unit = tracee_peek(tracee, slot->addr);
		if (slot->guarded && unit == -EFAULT) {
			slot->guarded = false;
			slot->vanished = true;
		}
		if (was_overwritten(p, slot, unit))
			repair(p, slot, false);
		else if (unit != -EAGAIN && !is_intact(p, slot, unit))
			drop(p, slot);
	}
}

void breakpoints_clean_child(struct traced_process *p, struct tracee child)
{
	/* A trap may have gone since the fork; any other that both have is a stranger's. */
	struct tracee parent = tracee_of(p);
	FOR_EACH_BREAKPOINT(slot, &p->breakpoints) {
		if (!slot->had_trap || (slot->copied && !copy_is_intact(p, slot)))
			continue;
		if (!breakpoint_has_trap(slot) && !slot->guarded &&
		    tracee_peek(parent, slot->addr) == TRAP_INSTRUCTION)
			continue;
		if (restore(child, slot, tracee_peek(child, slot->addr)) < 0)
			report_failure(p, FAILURE_TRAP_LEFT, slot->addr);
	}
	copies_clean(p, child, false);
}
