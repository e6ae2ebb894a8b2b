/* SPDX-License-Identifier: BSD-2-Clause */
#include "control/controller/breakpoints_private.h"

static bool are_same(struct watchpoint a, struct watchpoint b)
{
	return a.addr == b.addr && a.size == b.size && a.reads == b.reads;
}

static bool exists(const struct traced_process *p, struct watchpoint watchpoint)
{
	for (size_t i = 0; i < DEBUG_REG_COUNT; i++)
		if (are_same(p->vm->breakpoints.watched[i].whole, watchpoint))
			return true;
	return false;
}

bool watchpoints_exist(const struct traced_process *p)
{
	for (size_t i = 0; i < DEBUG_REG_COUNT; i++)
		if (p->vm->breakpoints.watched[i].whole.size != 0)
			return true;
	return false;
}

/* Threads keep the register until they next resume, and a hit of it is passed over. */
int watchpoint_delete(struct traced_process *p, struct watchpoint watchpoint)
{
	int error = -ENOENT;
	for (size_t i = 0; i < DEBUG_REG_COUNT; i++) {
		if (are_same(p->vm->breakpoints.watched[i].whole, watchpoint)) {
			p->vm->breakpoints.watched[i] = (struct watched){ 0 };
			error = 0;
		}
	}
	return error;
}

/* The others load it as they resume. This is only so that a refusal is an error of the request. */
static int load_into_held_threads(struct traced_process *p)
{
	FOR_EACH_TASK(task, p) {
		int error = task_is_thread(task) && task_is_held(task)
				    ? breakpoints_try_registers(p, task)
				    : 0;
		if (error < 0)
			return error == -EINVAL ? -EFAULT : -EBUSY;
	}
	return 0;
}

int watchpoint_set(struct traced_process *p, struct watchpoint watchpoint)
{
	uint32_t execs = p->execs;
	process_hold_a_task(p, p->controller->host_pidfd);
	vm_await_all_stopped(p);
	if (p->execs != execs || p->phase == PHASE_IDLE)
		return p->execs != execs ? -ESTALE : -ESRCH;
	if (exists(p, watchpoint))
		return -EEXIST;
	if (p->vm->breakpoints.registers_fail)
		return -EBUSY;

	struct debug_slot pieces[DEBUG_REG_COUNT];
	size_t count = debug_regs_cover(watchpoint.addr, watchpoint.size, watchpoint.reads, pieces);
	if (count == 0 || !breakpoints_vacate_registers(p, count))
		return -ENOSPC;
	for (size_t i = 0; i < count; i++)
		p->vm->breakpoints.watched[breakpoints_unused_register(p)] =
			(struct watched){ watchpoint, pieces[i] };

	int error = load_into_held_threads(p);
	if (error < 0)
		watchpoint_delete(p, watchpoint);
	return error;
}

static void note_hit(struct task *task, struct debug_slot fired)
{
	for (size_t i = 0; i < DEBUG_REG_COUNT; i++) {
		const struct watched *watched = &task->process->vm->breakpoints.watched[i];
		if (fired.addr == watched->piece.addr && fired.size == watched->piece.size &&
		    fired.reads == watched->piece.reads)
			task->watch_hits[i] = watched->whole;
	}
}

bool watchpoints_on_trap(struct task *task, unsigned fired)
{
	fired &= debug_regs_watching(&task->debug_regs);
	for (unsigned i = 0; i < DEBUG_REG_COUNT; i++)
		if ((fired >> i & 1) != 0)
			note_hit(task, debug_regs_slot(&task->debug_regs, i));
	return fired != 0;
}

/* gdb deletes its watchpoints at each stop and sets them again, which must not lose a hit. */
const struct watchpoint *watchpoints_first_hit(const struct task *task)
{
	for (size_t i = 0; i < DEBUG_REG_COUNT; i++)
		if (task->watch_hits[i].size != 0 && exists(task->process, task->watch_hits[i]))
			return &task->watch_hits[i];
	return NULL;
}

void watchpoints_forget_hits(struct task *task, const struct watchpoint *watchpoint)
{
	struct watchpoint which = watchpoint != NULL ? *watchpoint : (struct watchpoint){ 0 };
	for (size_t i = 0; i < DEBUG_REG_COUNT; i++)
		if (watchpoint == NULL || are_same(task->watch_hits[i], which))
			task->watch_hits[i] = (struct watchpoint){ 0 };
}
