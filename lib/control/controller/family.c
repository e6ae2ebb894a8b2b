/* SPDX-License-Identifier: BSD-2-Clause */
/* Tasks that come and go: threads, children, execs and the end. */
#include <sched.h>

#include "control/controller/controller.h"

/*
 * Cleans a forked child and detaches from it. Without CAP_SYS_PTRACE that fails for the child of an
 * undumpable process, whose memory we cannot open.
 */
static void release_child(struct traced_process *p, pid_t tid, uint64_t pc)
{
	if (p->vm->breakpoints.any_had_trap || p->vm->semaphores.count > 0) {
		struct tracee child = tracee_open(tid);
		if (tracee_peek(child, pc) == -EFAULT && p->vm->breakpoints.any_had_trap)
			report_failure(p, FAILURE_TRAP_LEFT, 0);
		breakpoints_clean_child(p, child);
		semaphores_clean_child(p, child);
		tracee_close(child);
	}
	PTRACE(DETACH, tid, 0, 0);
}

/* Beside a thread that runs alone a new one stays stopped, unless only threads stop. */
static struct task *add_thread(struct traced_process *p, pid_t tid)
{
	struct task *thread = task_add(p, tid, ROLE_THREAD);
	if (thread != NULL && (p->stops & PROC_STOP_THREADS) != 0)
		thread->pending_event = EVENT_THREAD_START;
	if (thread != NULL && process_stops_threads_only(p))
		thread->suspension.undone = p->suspension.by;
	return thread;
}

/*
 * Adds a new task at its first stop, or detaches from it and returns NULL. Its parent is still in
 * the call that made it, so the arguments of that call can be trusted.
 */
struct task *family_on_new_task(struct traced_process *p, pid_t tid, struct task *parent)
{
	if (SYS(tgkill, p->pid, tid, 0) != -ESRCH)
		return add_thread(p, tid);

	struct regs regs = { 0 };
	uint64_t flags = regs_fetch(tid, &regs) == 0 ? syscall_clone_flags(tid, &regs) : 0;
	bool shares_vm = (flags & CLONE_VM) != 0;
	bool follows =
		parent != NULL && task_is_thread(parent) && (p->stops & PROC_STOP_CHILDREN) != 0;
	struct task *followed = follows ? children_follow(parent, tid, shares_vm) : NULL;
	if (followed != NULL)
		return followed;
	if (!shares_vm || p->phase == PHASE_IDLE || process_records(p, RECORD_WITHOUT_TRAPS)) {
		release_child(p, tid, regs_get(&regs, REG_PC));
		return NULL;
	}
	return task_add(p, tid, (flags & CLONE_VFORK) != 0 ? ROLE_VFORK_CHILD : ROLE_SHARES_VM);
}

void family_on_clone(struct traced_process *p, struct task *parent, bool vfork)
{
	unsigned long child = 0;
	if (PTRACE(GETEVENTMSG, parent->tid, 0, &child) < 0)
		return;
	events_take_first(p, (pid_t)child, parent);
	bool is_event = parent->fork.pid != 0;
	if (is_event)
		parent->pending_event = vfork ? EVENT_VFORK : EVENT_FORK;
	else
		recorder_on_fork(parent, (pid_t)child);
	if (parent->fork.unclaimed != NULL)
		process_report_request(parent->fork.unclaimed);
	if (!vfork)
		return;

	/* Nothing can interrupt the sleep in vfork, but PTRACE_EVENT_VFORK_DONE ends it. */
	parent->vfork.child = (pid_t)child;
	parent->vfork.is_event = is_event;
	if (!is_event)
		task_resume(parent);
}

/*
 * Once a vfork child has left the memory, its parent stops by itself. Until that stop has been
 * waited for, there may be no task through which the traps can be taken out.
 */
static void expect_vfork_done(struct traced_process *p, pid_t child)
{
	struct task *parent = vm_vfork_parent(p, child);
	if (parent != NULL && parent->state == TASK_PARKED)
		task_set_state(parent, TASK_STOPPING);
}

/*
 * The threads have left the address space. Other processes that share it keep it: untraced, unless
 * one of them has a handle.
 */
static void release_vm_sharers(struct traced_process *p)
{
	FOR_EACH_TASK(task, p)
		if (task_is_thread(task))
			task_remove(task);
	expect_vfork_done(p, p->pid);
	if (vm_is_shared(p))
		vm_leave(p);

	/* A parent in vfork cannot be woken, and would wait for a child that we hold. */
	FOR_EACH_TASK_IN(task, p, TASK_PARKED)
		if (task->vfork.child == 0 && !task->wait.leave_asleep)
			task_interrupt(task);
	while (!tasks_interrupt_all(p)) {
		struct task *task = tasks_first(p, TASK_STOPPING);
		if (!events_take(p->controller, task->tid, 0))
			task_remove(task);
	}
	if (!TAILQ_EMPTY(&p->tasks.all))
		process_clean_up(p);
	p->vm->breakpoints.traps_out = true;
	process_release_sleepers(p);
	FOR_EACH_TASK(task, p)
		task_detach(task);
}

static void forget(struct traced_process *p, pid_t tid)
{
	struct task *task = task_find(p, tid);
	if (task != NULL)
		task_remove(task);
}

/* The thread that execs takes the leader's id, and all others are gone. */
void family_on_exec(struct traced_process *p, pid_t tid)
{
	unsigned long former = (unsigned long)tid;
	PTRACE(GETEVENTMSG, tid, 0, &former);
	if (tid != p->pid) {
		forget(p, (pid_t)former);
		forget(p, tid);
		PTRACE(DETACH, tid, 0, 0);
		return;
	}

	const struct task *caller = task_find(p, (pid_t)former);
	struct task_call call = { .state = CALL_EXECED };
	if (caller != NULL && task_is_in_call(caller)) {
		call.syscall = caller->call.syscall;
		call.id = caller->call.id;
	}

	release_vm_sharers(p);
	tracee_close(tracee_of(p));
	p->memory_fd = tracee_open(tid).fd;
	breakpoints_forget(p);
	p->loader = (struct loader){ 0 };
	loader_on_new_stops(p);
	p->notices.last_exec = UINT64_MAX;
	p->vm->semaphores.count = 0;
	p->stack_top = 0;
	p->execs++;
	p->sigtrap.was_reset = false;
	if (p->origin == ORIGIN_LAUNCHING)
		p->origin = ORIGIN_LAUNCHED;
	struct task *task = task_add(p, tid, ROLE_THREAD);
	if (task == NULL)
		return;

	/* The stop that the client sees is at the end of the call, where registers can be set. */
	task->call = call;
	task->suspension.undone = p->suspension.by; /* it ran, though it may have run alone */
	task_run(task, PTRACE_SYSCALL);
}

/* A leader that exits first gives no status until all threads have, so no stop may wait for it. */
void family_let_exit(struct task *task)
{
	/* The memory goes with the last thread, so this is the last chance to check it. */
	struct traced_process *p = task->process;
	if (task_is_thread(task) && p->tasks.live_threads == 1)
		loader_check(p);

	recorder_on_exit(task);
	bool was_resumed = task_is_thread(task) && !task_is_suspended(task);
	bool by_itself = syscall_ends_thread(&task->regs);
	PTRACE(CONT, task->tid, 0, 0);
	if (task_is_vfork_child(task))
		expect_vfork_done(p, task->tid);
	task_set_exiting(task);
	task->is_leaving = task_is_thread(task) && by_itself && task->tid != p->pid;
	if (was_resumed && by_itself)
		process_stop_if_none_resumed(p);
}

static void take_child(void *p, pid_t child)
{
	events_take_first(p, child, NULL);
}

/*
 * A thread that is killed in a fork has no event for it. The call's result names the child too, but
 * in the target's pid namespace, so that is only for a kernel without the list of children.
 */
static void take_unannounced_child(struct task *task)
{
	if (!proc_visit_children(task->tid, take_child, task->process))
		take_child(task->process, (pid_t)syscall_result(&task->regs));
}

/* A thread that is killed is never held: an exec, or the end of the process, waits for it. */
void family_on_exiting(struct task *task)
{
	struct traced_process *p = task->process;
	if (syscall_makes_task(&task->regs) && syscall_result(&task->regs) > 0)
		take_unannounced_child(task);

	if ((p->stops & PROC_STOP_THREADS) != 0 && task_is_thread(task) &&
	    p->tasks.live_threads > 1 && syscall_ends_thread(&task->regs) &&
	    !proc_was_killed(task->tid))
		task->pending_event = EVENT_THREAD_EXIT;
	else if (!recorder_holds_exit(task))
		family_let_exit(task);
}

/* If the leader had exited before the attach, the last thread's status is that of the process. */
void family_on_exit(struct traced_process *p, pid_t tid, int status)
{
	const struct task *task = task_find(p, tid);
	bool is_other_process = task != NULL && !task_is_thread(task);
	forget(p, tid);
	bool threads_left = p->origin == ORIGIN_ATTACHING || p->tasks.threads > 0;
	if (p->phase == PHASE_IDLE || p->closed || is_other_process ||
	    (tid != p->pid && threads_left))
		return;

	p->phase = PHASE_IDLE;
	release_vm_sharers(p);
	p->mailbox->end_status = status;
	atomic_store(&p->mailbox->ended, true);
	send_message(p->sockets.stop_fd, "", 1);
}

/*
 * A traced exec gains no privileges, and a debugger's child cannot have two tracers. So we detach
 * from a vfork child just before its exec or its PTRACE_TRACEME. It may still run in the target's
 * memory, so the traps stay out, and the threads held, until it has left. No task may be running.
 */
void family_release_vfork_children(struct traced_process *p)
{
	FOR_EACH_TASK_IN(child, p, TASK_TO_DETACH) {
		struct task *parent = vm_vfork_parent(p, child->tid);
		if (parent != NULL) {
			breakpoints_take_out(p);
			parent->vfork.child_untraced = true;
			task_detach(child);
		} else {
			child->role = ROLE_VFORK_CHILD;
			task_set_state(child, TASK_READY);
		}
	}
}

/* Puts the traps back once every untraced vfork child has left the memory. */
void family_restore_traps(struct traced_process *p)
{
	if (!p->vm->breakpoints.traps_out)
		return;
	FOR_EACH_SHARER(each, p)
		FOR_EACH_TASK(task, each)
			if (task->vfork.child_untraced)
				return;
	breakpoints_put_back(p);
	FOR_EACH_SHARER(each, p)
		process_touch(each);
}
