/* SPDX-License-Identifier: BSD-2-Clause */
/* Tasks that come and go: threads, children, execs and the end. */
#include <sched.h>

#include "control/controller/controller.h"

/* Without CAP_SYS_PTRACE, nothing opens the memory of an undumpable process's child. */
static void release_child(struct controller *c, pid_t tid, uint64_t pc)
{
	if (c->breakpoints.any_had_trap || c->semaphores.count > 0) {
		struct tracee child = tracee_open(tid);
		if (tracee_peek(child, pc) == -EFAULT && c->breakpoints.any_had_trap)
			report_failure(c, FAILURE_TRAP_LEFT, 0);
		breakpoints_clean_child(c, child);
		semaphores_clean_child(c, child);
		tracee_close(child);
	}
	PTRACE(DETACH, tid, 0, 0);
}

/*
 * Takes on a new task at its first stop, or sets it free and returns NULL. Its parent is still in
 * the call that made it, so the arguments of that call can be trusted.
 */
struct task *family_on_new_task(struct controller *c, pid_t tid)
{
	if (SYS(tgkill, c->pid, tid, 0) != -ESRCH)
		return task_add(c, tid);

	struct regs regs = { 0 };
	uint64_t flags = regs_fetch(tid, &regs) == 0 ? syscall_clone_flags(tid, &regs) : 0;
	if ((flags & CLONE_VM) == 0 || c->phase == PHASE_IDLE) {
		release_child(c, tid, regs_get(&regs, REG_PC));
		return NULL;
	}

	struct task *task = task_add(c, tid);
	if (task != NULL) {
		task->guest = true;
		task->borrows = (flags & CLONE_VFORK) != 0;
	}
	return task;
}

void family_on_clone(struct controller *c, struct task *parent, bool vfork)
{
	pid_t tid = parent->tid;
	unsigned long child = 0;
	if (PTRACE(GETEVENTMSG, tid, 0, &child) < 0)
		return;

	/* If the child's first stop came first and it is free already, the wait fails at once. */
	if (task_find(c, (pid_t)child) == NULL)
		events_take(c, (pid_t)child, 0);

	/* Nothing can interrupt the sleep in vfork, but PTRACE_EVENT_VFORK_DONE ends it. */
	parent = task_find(c, tid);
	if (vfork && parent != NULL) {
		parent->vfork_child = (pid_t)child;
		task_resume(c, parent);
	}
}

static struct task *find_running(struct controller *c)
{
	FOR_EACH_TASK(task, c)
		if (task->state == TASK_RUNNING || task->state == TASK_PARKED)
			return task;
	return NULL;
}

/* The target's threads have left its memory, and whoever shared it keeps it. */
static void release_guests(struct controller *c)
{
	for (size_t i = c->task_count; i-- > 0;)
		if (!c->tasks[i].guest)
			task_remove(c, &c->tasks[i]);

	for (struct task *guest; (guest = find_running(c)) != NULL;) {
		task_interrupt(guest);
		if (!events_take(c, guest->tid, 0))
			task_remove(c, guest);
	}
	if (c->task_count > 0)
		controller_clean_up(c);
	c->breakpoints.traps_out = true;
	while (c->task_count > 0)
		task_detach(c, &c->tasks[0]);
}

static void forget(struct controller *c, pid_t tid)
{
	struct task *task = task_find(c, tid);
	if (task != NULL)
		task_remove(c, task);
}

/* The thread that execs takes the leader's id, and all others are gone. */
void family_on_exec(struct controller *c, pid_t tid)
{
	unsigned long former = (unsigned long)tid;
	PTRACE(GETEVENTMSG, tid, 0, &former);
	if (tid != c->pid) {
		forget(c, (pid_t)former);
		forget(c, tid);
		PTRACE(DETACH, tid, 0, 0);
		return;
	}

	const struct task *caller = task_find(c, (pid_t)former);
	struct task survivor = { .tid = tid, .execed = true };
	if (caller != NULL && caller->in_call) {
		survivor.call = caller->call;
		survivor.call_id = caller->call_id;
	}

	release_guests(c);
	tracee_close(tracee_of(c));
	c->memory_fd = tracee_open(tid).fd;
	breakpoints_forget(c);
	c->loader = (struct loader){ 0 };
	c->notices.last_exec = UINT64_MAX;
	c->semaphores.count = 0;
	c->execs++;
	c->launching = false;
	struct task *task = task_add(c, tid);
	if (task == NULL)
		return;

	/* The stop that the client sees is at the end of the call, where registers can be set. */
	*task = survivor;
	task_run(task, PTRACE_SYSCALL);
}

static bool has_threads(struct controller *c)
{
	FOR_EACH_TASK(task, c)
		if (!task->guest)
			return true;
	return false;
}

/* If the leader had exited before the attach, the last thread's status is that of the process. */
void family_on_exit(struct controller *c, pid_t tid, int status)
{
	forget(c, tid);
	if (c->phase == PHASE_IDLE || (tid != c->pid && (c->attaching || has_threads(c))))
		return;

	c->phase = PHASE_IDLE;
	release_guests(c);
	c->from.mailbox->end_status = status;
	atomic_store(&c->from.mailbox->ended, true);
	send_message(c->from.sockets.stop_fd, "", 1);
}

static struct task *vfork_parent(struct controller *c, pid_t child)
{
	FOR_EACH_TASK(task, c)
		if (task->vfork_child == child)
			return task;
	return NULL;
}

/*
 * A traced exec gains no privileges, and a debugger's child cannot have two tracers. So a vfork
 * child is set free just before its exec or its PTRACE_TRACEME. It may go on in the target's
 * memory: the traps stay out, and the threads held, until it has left. No task may be running.
 */
void family_lend_memory(struct controller *c)
{
	for (size_t i = c->task_count; i-- > 0;) {
		struct task *child = &c->tasks[i];
		struct task *parent = child->leaving ? vfork_parent(c, child->tid) : NULL;
		child->leaving = false;
		if (parent != NULL) {
			breakpoints_take_out(c);
			parent->lends = true;
			task_detach(c, child);
		}
	}
}

void family_reclaim_memory(struct controller *c)
{
	if (!c->breakpoints.traps_out)
		return;
	FOR_EACH_TASK(task, c)
		if (task->lends)
			return;
	breakpoints_put_back(c);
}
