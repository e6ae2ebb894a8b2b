/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Stepping over a breakpoint while other threads run. The trap has to stay in, so the thread runs a
 * copy of the instruction. That lies in the unused end of the vDSO, which is the one place for code
 * that every process has and nothing runs. The controller waits for the step, so one place is
 * enough, and nothing but the registers that are put right here ever shows its address.
 */
#include <elf.h>

#include "control/controller/controller.h"

/* The vDSO's file may itself end with some zeroes. */
#define ROOM (2 * DISPLACED_SIZE)

static const unsigned char zeroes[ROOM];

static bool are_equal(const void *a, const void *b, size_t size)
{
	for (size_t i = 0; i < size; i++)
		if (((const unsigned char *)a)[i] != ((const unsigned char *)b)[i])
			return false;
	return true;
}

/* Returns 0 if there is no room. A program can unmap its vDSO, so that is checked each time. */
static uint64_t find_room(struct traced_process *p, pid_t tid)
{
	struct breakpoints *table = &p->vm->breakpoints;
	if (!table->vdso_known)
		table->vdso = proc_find_vdso(tid);
	table->vdso_known = true;

	unsigned char bytes[ROOM];
	struct tracee tracee = tracee_of(p);
	bool has_room = table->vdso.start != 0 &&
			tracee_read(tracee, table->vdso.start, bytes, SELFMAG) == SELFMAG &&
			are_equal(bytes, ELFMAG, SELFMAG) &&
			tracee_read(tracee, table->vdso.end - ROOM, bytes, ROOM) == ROOM &&
			are_equal(bytes, zeroes, ROOM);
	return has_room ? table->vdso.end - DISPLACED_SIZE : 0;
}

/* Returns the breakpoint that the host has decoded for a task's pc, or NULL. */
static const struct breakpoint *decoded_breakpoint(const struct task *task)
{
	const struct traced_process *p = task->process;
	const struct breakpoint *breakpoint = breakpoint_find(p, task_place(task).pc);
	if (breakpoint != NULL && breakpoint->origin != 0)
		breakpoint = breakpoint_find(p, breakpoint->origin);
	return breakpoint != NULL && breakpoint->movable.size != 0 ? breakpoint : NULL;
}

bool step_may_go_aside(const struct task *task)
{
	enum step_kind kind = task->step.kind;
	return (task->process->stops & PROC_STOP_THREAD_ONLY) != 0 && !task->step.in_place &&
	       kind != STEP_UPROBE && kind != STEP_TRAPS && decoded_breakpoint(task) != NULL;
}

static bool write_copy(struct traced_process *p, struct task *task)
{
	const struct breakpoint *breakpoint = decoded_breakpoint(task);
	struct displacement *displacement = &task->step.displacement;
	*displacement = (struct displacement){ .movable = breakpoint->movable,
					       .from = task_place(task).pc,
					       .to = find_room(p, task->tid) };
	size_t size = breakpoint->movable.size;
	unsigned char code[MAX_INSTRUCTION_SIZE] = { 0 };
	unsigned char copy[DISPLACED_SIZE];
	return displacement->to != 0 && regs_may_redirect(task->tid) &&
	       read_hiding_traps(p, displacement->from, code, size) == (long)size &&
	       are_equal(code, (const unsigned char *)&breakpoint->code + BYTES_BEFORE, size) &&
	       displacement_prepare(displacement, task->tid, &task->regs, code, copy) &&
	       tracee_write(tracee_of(p), displacement->to, copy, sizeof(copy)) == sizeof(copy);
}

void step_aside(struct traced_process *p, struct task *task)
{
	if (!write_copy(p, task)) {
		task->step.in_place = true;
		task_hold(task);
		return;
	}

	uint64_t room = task->step.displacement.to;
	uint32_t execs = p->execs;
	task->step.is_aside = true;
	step_for_real(p, task);
	if (p->execs == execs)
		tracee_write(tracee_of(p), room, zeroes, DISPLACED_SIZE);
}
