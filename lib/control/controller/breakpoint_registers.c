/* SPDX-License-Identifier: BSD-2-Clause */
/* Sharing out the debug registers, and loading them into each thread. */
#include "control/controller/breakpoints_private.h"

static bool is_free(const struct breakpoints *table, size_t index)
{
	return table->in_registers[index] == 0 && table->watched[index].whole.size == 0;
}

static size_t count_free(const struct breakpoints *table)
{
	size_t count = 0;
	for (size_t i = 0; i < DEBUG_REG_COUNT; i++)
		count += is_free(table, i);
	return count;
}

size_t breakpoints_unused_register(const struct traced_process *p)
{
	size_t index = 0;
	while (index < DEBUG_REG_COUNT && !is_free(&p->vm->breakpoints, index))
		index++;
	return index;
}

void breakpoint_free_register(struct traced_process *p, struct breakpoint *breakpoint)
{
	for (size_t i = 0; breakpoint->in_register && i < DEBUG_REG_COUNT; i++)
		if (p->vm->breakpoints.in_registers[i] == breakpoint->addr)
			p->vm->breakpoints.in_registers[i] = 0;
	breakpoint->in_register = false;
}

/*
 * The kernel moves a thread's registers up into any gaps. Before Linux 5.10 a single step tells of
 * them by those places, so we leave no gaps.
 */
int breakpoints_try_registers(const struct traced_process *p, struct task *task)
{
	const struct breakpoints *table = &p->vm->breakpoints;
	struct debug_slot slots[DEBUG_REG_COUNT] = { { 0 } };
	for (size_t i = 0, count = 0; i < DEBUG_REG_COUNT; i++) {
		if (table->in_registers[i] != 0)
			slots[count++].addr = table->in_registers[i];
		else if (table->watched[i].whole.size != 0)
			slots[count++] = table->watched[i].piece;
	}
	int error = debug_regs_load(task->tid, &task->debug_regs, slots);
	return error == -ESRCH ? 0 : error;
}

/* Not where a uprobe is, or has been announced. */
static bool could_be_trap(const struct traced_process *p, const struct breakpoint *breakpoint)
{
	return !breakpoint->guarded && !breakpoint->register_only &&
	       tracee_peek(tracee_of(p), breakpoint->addr) == breakpoint->code.first;
}

/* Moves a breakpoint from its register to a trap, or else drops it. */
static bool leave_register(struct traced_process *p, struct breakpoint *breakpoint)
{
	breakpoint_free_register(p, breakpoint);
	if (could_be_trap(p, breakpoint) && breakpoint_insert_trap(p, breakpoint) == 0)
		return true;
	breakpoint->owners = 0;
	breakpoint_unpublish_if_gone(p, breakpoint);
	return false;
}

static void evict_mappers(struct traced_process *p, size_t wanted)
{
	for (size_t i = DEBUG_REG_COUNT; i-- > 0 && count_free(&p->vm->breakpoints) < wanted;)
		if (breakpoint_owners(p, p->vm->breakpoints.in_registers[i]) == OWNER_MAPPER)
			leave_register(p, breakpoint_find(p, p->vm->breakpoints.in_registers[i]));
}

void breakpoints_make_room_in_registers(struct traced_process *p)
{
	evict_mappers(p, 1);
}

bool breakpoints_vacate_registers(struct traced_process *p, size_t wanted)
{
	evict_mappers(p, wanted);
	for (size_t i = DEBUG_REG_COUNT; i-- > 0 && count_free(&p->vm->breakpoints) < wanted;) {
		struct breakpoint *breakpoint =
			breakpoint_find(p, p->vm->breakpoints.in_registers[i]);
		if (breakpoint != NULL && could_be_trap(p, breakpoint) &&
		    !leave_register(p, breakpoint))
			report_failure(p, FAILURE_NOT_SET, breakpoint->addr);
	}
	return count_free(&p->vm->breakpoints) >= wanted;
}

bool breakpoint_take_register(struct traced_process *p, struct breakpoint *breakpoint)
{
	size_t index = breakpoints_unused_register(p);
	if (index == DEBUG_REG_COUNT || p->vm->breakpoints.registers_fail)
		return false;
	p->vm->breakpoints.in_registers[index] = breakpoint->addr;

	struct tracee tracee = tracee_of(p);
	if (tracee.held && breakpoints_try_registers(p, task_find(p, tracee.tid)) < 0) {
		p->vm->breakpoints.in_registers[index] = 0;
		return false;
	}
	breakpoint->in_register = true;
	return true;
}

void breakpoint_interrupt_for_register(struct traced_process *p,
				       const struct breakpoint *breakpoint)
{
	if (!breakpoint->in_register)
		return;
	FOR_EACH_SHARER(each, p)
		FOR_EACH_TASK_IN(task, each, TASK_RUNNING)
			if (task_is_thread(task) &&
			    !debug_regs_break_at(&task->debug_regs, breakpoint->addr))
				task_interrupt(task);
}

/*
 * perf or another debugger may hold some threads' debug registers. From then on we use traps only.
 */
static void give_up_registers(struct traced_process *p)
{
	struct breakpoints *table = &p->vm->breakpoints;
	table->registers_fail = true;
	for (size_t i = 0; i < DEBUG_REG_COUNT; i++) {
		struct breakpoint *breakpoint = breakpoint_find(p, table->in_registers[i]);
		if (breakpoint != NULL && !leave_register(p, breakpoint))
			report_failure(p, FAILURE_NOT_SET, breakpoint->addr);
		struct watchpoint watchpoint = table->watched[i].whole;
		if (watchpoint.size != 0 && watchpoint_delete(p, watchpoint) == 0)
			report_failure(p, FAILURE_WATCHPOINT_LOST, watchpoint.addr);
	}
}

void breakpoints_load_registers(struct traced_process *p, struct task *task)
{
	if (breakpoints_try_registers(p, task) == 0)
		return;
	give_up_registers(p);
	breakpoints_unload_registers(task);
}

void breakpoints_unload_registers(struct task *task)
{
	static const struct debug_slot none[DEBUG_REG_COUNT];
	debug_regs_load(task->tid, &task->debug_regs, none);
}
