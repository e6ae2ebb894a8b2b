/* SPDX-License-Identifier: BSD-2-Clause */
#include "control/controller/controller.h"

bool vm_is_shared(const struct traced_process *p)
{
	return p->next_sharer != p;
}

bool vm_inherit(struct traced_process *child, struct traced_process *parent, bool shares)
{
	FOR_EACH_BREAKPOINT(slot, &parent->vm->breakpoints)
		if (breakpoint_has_trap(slot) &&
		    !trap_table_set(&child->traps, slot->addr, slot->code.first))
			return false;
	if (!shares)
		return semaphores_inherit(child, parent) && breakpoints_inherit(child, parent);

	child->vm = parent->vm;
	child->next_sharer = parent->next_sharer;
	parent->next_sharer = child;
	return true;
}

struct task *vm_vfork_parent(struct traced_process *p, pid_t child)
{
	FOR_EACH_SHARER(each, p)
		FOR_EACH_TASK(task, each)
			if (task->vfork.child == child)
				return task;
	return NULL;
}

static struct traced_process *previous_sharer(const struct traced_process *p)
{
	struct traced_process *previous = p->next_sharer;
	while (previous->next_sharer != p)
		previous = previous->next_sharer;
	return previous;
}

static void give_tasks(struct traced_process *p, struct traced_process *heir, bool is_vfork_child)
{
	FOR_EACH_TASK(task, p) {
		enum task_role role = task->role;
		if (task_is_thread(task))
			role = is_vfork_child && task->tid == p->pid ? ROLE_VFORK_CHILD
								     : ROLE_SHARES_VM;
		if (task->state == TASK_EXITING)
			task_remove(task);
		else
			task_transfer(task, heir, role);
	}
}

/* The record lies in one of its sharers, and so has to move when that one leaves. */
void vm_leave(struct traced_process *p)
{
	struct traced_process *previous = previous_sharer(p);
	const struct task *parent = vm_vfork_parent(p, p->pid);
	struct traced_process *heir =
		parent != NULL && parent->process != p ? parent->process : previous;
	give_tasks(p, heir, parent != NULL);
	if (p->vm->breakpoints.lifted_for == p)
		breakpoint_lower_trap(heir);
	previous->next_sharer = p->next_sharer;
	p->next_sharer = p;
	if (p->vm == &p->own_vm) {
		heir->own_vm = p->own_vm;
		FOR_EACH_SHARER(each, heir)
			each->vm = &heir->own_vm;
	}
	p->vm = freestanding_fill(&p->own_vm, 0, sizeof(p->own_vm));
}

bool vm_publish_trap(struct traced_process *p, uint64_t addr, code_unit original)
{
	FOR_EACH_SHARER(each, p)
		if (!trap_table_set(&each->traps, addr, original))
			return false;
	return true;
}

void vm_withdraw_trap(struct traced_process *p, uint64_t addr)
{
	FOR_EACH_SHARER(each, p)
		trap_table_remove(&each->traps, addr);
}

static struct traced_process *running_sharer(struct traced_process *p)
{
	FOR_EACH_SHARER(each, p)
		if (!tasks_all_stopped(each))
			return each;
	return NULL;
}

bool vm_all_stopped(struct traced_process *p)
{
	return running_sharer(p) == NULL;
}

void vm_await_all_stopped(struct traced_process *p)
{
	for (struct traced_process *running; (running = running_sharer(p)) != NULL;)
		process_await_all_stopped(running, -1);
}
