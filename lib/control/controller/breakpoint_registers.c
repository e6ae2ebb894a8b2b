/* SPDX-License-Identifier: BSD-2-Clause */
/* Sharing out the debug registers among breakpoints, and loading them into each thread. */
#include "control/controller/breakpoints_private.h"

static uint64_t *register_of(struct breakpoints *table, uint64_t addr)
{
	for (size_t i = 0; i < DEBUG_REG_COUNT; i++)
		if (table->in_registers[i] == addr)
			return &table->in_registers[i];
	return NULL;
}

void breakpoint_free_register(struct traced_process *p, struct breakpoint *breakpoint)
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

/*
 * Moves a breakpoint from its register to a trap. It is dropped if a uprobe is there, or announced.
 */
static bool leave_register(struct traced_process *p, struct breakpoint *breakpoint)
{
	breakpoint_free_register(p, breakpoint);
	if (!breakpoint->guarded &&
	    tracee_peek(tracee_of(p), breakpoint->addr) == breakpoint->code.first &&
	    breakpoint_insert_trap(p, breakpoint) == 0)
		return true;
	breakpoint->owners = 0;
	breakpoint_unpublish_if_gone(p, breakpoint);
	return false;
}

void breakpoints_make_room_in_registers(struct traced_process *p)
{
	for (size_t i = DEBUG_REG_COUNT; i-- > 0 && register_of(&p->breakpoints, 0) == NULL;)
		if (breakpoint_owners(p, p->breakpoints.in_registers[i]) == OWNER_MAPPER)
			leave_register(p, breakpoint_find(p, p->breakpoints.in_registers[i]));
}

bool breakpoint_take_register(struct traced_process *p, struct breakpoint *breakpoint)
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

void breakpoint_interrupt_for_register(struct traced_process *p,
				       const struct breakpoint *breakpoint)
{
	if (!breakpoint->in_register)
		return;
	FOR_EACH_TASK_IN(task, p, TASK_RUNNING)
		if (task_is_thread(task) &&
		    !debug_regs_break_at(&task->debug_regs, breakpoint->addr))
			task_interrupt(task);
}

/*
 * perf or another debugger may hold some threads' debug registers. From then on we use traps only.
 */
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
