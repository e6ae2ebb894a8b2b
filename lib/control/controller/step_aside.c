/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Stepping over a breakpoint while other threads run. The trap has to stay in, so the thread runs a
 * copy of the instruction. That lies in the unused end of the vDSO, which is the one place for code
 * that every process has and nothing runs. The registers are put right at the thread's next stop,
 * so nothing else ever sees that address.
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

static bool holds(struct traced_process *p, uint64_t addr, const void *expected, size_t size)
{
	unsigned char bytes[ROOM];
	return tracee_read(tracee_of(p), addr, bytes, size) == (long)size &&
	       are_equal(bytes, expected, size);
}

/* Returns 0 if there is no room. A program can unmap its vDSO, so that is checked each time. */
static uint64_t find_room(struct traced_process *p, pid_t tid)
{
	struct room *room = &p->vm->breakpoints.room;
	if (!room->is_known) {
		struct extent vdso = proc_find_vdso(tid);
		bool fits = vdso.start != 0 && holds(p, vdso.end - ROOM, zeroes, ROOM);
		*room = (struct room){ .is_known = true,
				       .vdso = vdso.start,
				       .addr = fits ? vdso.end - DISPLACED_SIZE : 0 };
	}
	return room->addr != 0 && holds(p, room->vdso, ELFMAG, SELFMAG) ? room->addr : 0;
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
	const struct traced_process *p = task->process;
	return process_stops_threads_only(p) && !vm_is_shared(p) && !task->step.needs_lift &&
	       task->step.kind != STEP_UPROBE && task->step.kind != STEP_TRAPS &&
	       decoded_breakpoint(task) != NULL;
}

bool step_aside_is_free(const struct traced_process *p)
{
	const struct task *user = task_find(p, p->vm->breakpoints.room.user);
	return user == NULL || !task_is_stepping(user) || !user->step.real.uses_copy;
}

static bool write_copy(struct task *task, struct displacement *displacement)
{
	struct traced_process *p = task->process;
	const struct breakpoint *breakpoint = decoded_breakpoint(task);
	*displacement = (struct displacement){ .movable = breakpoint->movable,
					       .from = task_place(task).pc,
					       .to = find_room(p, task->tid) };
	unsigned char code[MAX_INSTRUCTION_SIZE] = { 0 };
	unsigned char copy[DISPLACED_SIZE];
	size_t size = breakpoint->movable.size;
	return displacement->to != 0 && regs_may_redirect(task->tid) &&
	       read_hiding_traps(p, displacement->from, code, size) == (long)size &&
	       are_equal(code, (const unsigned char *)&breakpoint->code + BYTES_BEFORE, size) &&
	       displacement_prepare(displacement, task->tid, &task->regs, code, copy) &&
	       tracee_write(tracee_of(p), displacement->to, copy, sizeof(copy)) == sizeof(copy);
}

void step_aside_start(struct task *task)
{
	struct displacement displacement;
	if (write_copy(task, &displacement)) {
		task->process->vm->breakpoints.room.user = task->tid;
		real_step_start(task, &displacement);
	} else {
		task->step.needs_lift = true;
		task_hold(task);
	}
}

void step_aside_end(const struct task *task)
{
	tracee_write(tracee_of(task->process), task->step.real.displacement.to, zeroes,
		     DISPLACED_SIZE);
}
