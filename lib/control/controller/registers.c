/* SPDX-License-Identifier: BSD-2-Clause */
/* The host's requests to read and write the registers of a stopped thread. */
#include <elf.h>
#include <sys/uio.h>

#include "control/controller/controller.h"

/* Whatever a thread was about to do at its old pc no longer applies. */
static void on_moved(struct task *task)
{
	debug_regs_skip_hit(&task->regs, false);
	task->regs_changed = true;
	task->step.state = STEP_OVER_NONE;
	task->step.kind = STEP_DONE;
	task->step.needs_lift = false;
	task->step.interrupted_at = (struct place){ 0 };
	if (task->pending_event == EVENT_BREAKPOINT)
		task->pending_event = EVENT_NONE;
	if (task->call.state == CALL_RESTARTING)
		task->call.state = CALL_NONE;
	task_hold(task);
}

/* Takes over what has been stored in the kernel, where the pc is as the client knows it. */
static int adopt_stored(struct task *task, bool pc_chosen)
{
	uint64_t pc = task_place(task).pc;
	struct regs shown = task_regs_for_client(task);
	int error = regs_fetch(task->tid, &task->regs);
	if (error < 0)
		return error;
	bool moved = task_place(task).pc != regs_get(&shown, REG_PC);
	if (!moved)
		task_move(task, pc);
	if (moved || pc_chosen)
		on_moved(task);
	return 0;
}

int registers_get(const struct task *task)
{
	task->process->mailbox->regs = task_regs_for_client(task);
	return 0;
}

/* The kernel may refuse a value after it has taken others, so the old ones are stored again. */
int registers_set(struct task *task, bool pc_chosen)
{
	if (!task_is_held(task))
		return -EDEADLK;
	task->regs_changed = true;
	int error = regs_store(task->tid, &task->process->mailbox->regs);
	return error < 0 ? error : adopt_stored(task, pc_chosen);
}

/*
 * Takes a thread out of a call whose entry the client does not see. A debugger that saved its
 * registers there, and put them back later, would make the call fail with ENOSYS.
 */
static struct task *leave_call(struct task *task)
{
	bool seen = task->call.entry_reported || task_next_event(task) == EVENT_SYSENTRY;
	if (task_is_held(task) &&
	    (!task_is_in_call(task) || seen || syscall_changes_tasks(&task->regs)))
		return task;

	bool held = task_is_held(task);
	task_interrupt(task);
	return held ? task_run_until_held(task, PTRACE_SYSCALL) : task_await_held(task);
}

static bool is_in_vfork(const struct task *task)
{
	return !task_is_held(task) && task->vfork.child != 0;
}

/* Gives a thread for which ptrace's requests work, and show what the client is to see. */
static int prepare(struct task **task)
{
	if (is_in_vfork(*task))
		return -EDEADLK;
	*task = leave_call(*task);
	if (*task == NULL)
		return -ESRCH;
	if (!(*task)->regs_changed && (*task)->duplicate_pc == 0)
		return 0;
	struct regs shown = task_regs_for_client(*task);
	(*task)->regs_changed = (*task)->duplicate_pc != 0;
	return regs_store((*task)->tid, &shown);
}

static int fetch_set(const struct task *task, unsigned type, void *buffer, size_t size)
{
	struct iovec set = { buffer, size };
	int error = (int)PTRACE(GETREGSET, task->tid, type, &set);
	if (error == -EINVAL || error == -ENODEV || error == -ENXIO || error == -EOPNOTSUPP)
		return -ENODATA;
	return error < 0 ? error : (int)set.iov_len;
}

int regset_get(struct task *task, unsigned type)
{
	if (type == NT_PRSTATUS && is_in_vfork(task))
		return (int)regs_export_set(&task->regs, task->process->mailbox->bytes);
	int error = prepare(&task);
	return error < 0 ? error
			 : fetch_set(task, type, task->process->mailbox->bytes, MAX_REGSET_SIZE);
}

int regset_set(struct task *task, unsigned type, size_t size)
{
	unsigned char *bytes = task->process->mailbox->bytes;
	int error = prepare(&task);
	int whole =
		error < 0 ? error : fetch_set(task, type, bytes + MAX_REGSET_SIZE, MAX_REGSET_SIZE);
	if (whole < 0 || (size_t)whole != size)
		return whole < 0 ? whole : -EMSGSIZE;

	task->regs_changed |= type == NT_PRSTATUS;
	error = (int)PTRACE(SETREGSET, task->tid, type, (&(struct iovec){ bytes, size }));
	if (error < 0)
		return error == -ESRCH ? error : -EIO;
	return type == NT_PRSTATUS ? adopt_stored(task, false) : 0;
}
