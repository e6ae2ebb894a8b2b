/* SPDX-License-Identifier: BSD-2-Clause */
/* Carrying out the host's requests, which protocol.h lists. */
#include "control/controller/controller.h"

/* Returns a thread whose registers are known, or NULL. */
static struct task *stopped_thread(struct traced_process *p, pid_t tid)
{
	struct task *task = task_find(p, tid);
	return task != NULL && task_is_stopped(task) && task_is_thread(task) ? task : NULL;
}

static void request_step_over(struct traced_process *p, pid_t tid)
{
	struct task *task = stopped_thread(p, tid);
	if (task == NULL || !task_is_held(task))
		return;
	task->step.state = STEP_OVER_NEEDED;
	task_hold(task);
}

/* An interrupt that is still pending calls the first attempt off. */
static int step(struct traced_process *p, pid_t tid)
{
	vm_await_all_stopped(p);
	struct task *task = stopped_thread(p, tid);
	if (task == NULL)
		return -ESRCH;
	do {
		if (!step_by_emulation(p, task))
			step_with_trap_lifted(p, task);
		task = stopped_thread(p, tid);
	} while (task != NULL && task->step.state == STEP_OVER_NEEDED && !p->failed);
	return 0;
}

/* Parked threads are brought to a ptrace stop too, unless that would disturb a timed wait. */
static int want_stop(struct traced_process *p)
{
	if (p->phase != PHASE_RUNNING)
		return 0;
	p->stop_wanted = true;
	FOR_EACH_TASK_IN(task, p, TASK_PARKED)
		if (task->vfork.child == 0 && !task->wait.leave_asleep)
			task_interrupt(task);
	return 0;
}

/*
 * If the stopped process has been killed, waits for its end. Only SIGKILL takes a thread out of its
 * stop. From then on ptrace fails, until the thread stops again to exit, which leaves a status.
 */
static int confirm_stop(struct traced_process *p, pid_t tid, uint64_t events_seen)
{
	if (p->phase != PHASE_STOPPED || p->suspension.by != events_seen)
		return 0;
	unsigned long message;
	bool answers = PTRACE(GETEVENTMSG, tid, 0, &message) == 0;
	const struct task *task = stopped_thread(p, tid);
	bool killed = task != NULL && task_is_held(task) && !answers;
	events_drain(p->controller);
	if (killed || stopped_thread(p, tid) == NULL)
		events_await_end(p);
	return 0;
}

/* A running thread stops at its calls only once it has been resumed with PTRACE_SYSCALL. */
static int set_stops(struct traced_process *p, unsigned stops)
{
	bool traced_calls = process_traces_calls(p);
	if (((p->stops ^ stops) & PROC_STOP_JOB_CONTROL) != 0)
		tasks_interrupt_all(p);
	p->stops = stops;
	if (!traced_calls && process_traces_calls(p)) {
		tasks_interrupt_all(p);
		FOR_EACH_TASK(task, p)
			call_report_held_entry(task);
	}
	loader_on_new_stops(p);
	process_recheck_events(p);
	return 0;
}

static int choose_syscalls(struct traced_process *p)
{
	p->chosen_calls = p->mailbox->syscalls;
	process_recheck_events(p);
	return 0;
}

static int access_thread(struct traced_process *p, const struct request *request)
{
	struct task *task = NULL;
	int error = process_find_suspended(p, request, &task);
	if (error < 0)
		return error;
	switch (request->kind) {
	case REQUEST_SET_SIGNAL:
		signals_choose(task, (int)request->value);
		return 0;
	case REQUEST_SET_SIGINFO:
		signals_choose_info(task, &p->mailbox->siginfo);
		return 0;
	case REQUEST_GET_REGS:
		return registers_get(task);
	case REQUEST_SET_REGS:
		return registers_set(task, request->value != 0);
	case REQUEST_GET_REGSET:
		return regset_get(task, (unsigned)request->addr);
	default:
		return regset_set(task, (unsigned)request->addr, request->value);
	}
}

static int watch(struct traced_process *p, const struct request *request)
{
	p->notices.wanted = true;
	p->loader.hook_addr = process_records(p, RECORD_WITHOUT_TRAPS) ? 0 : request->addr;
	p->loader.hook_code = request->site.original;
	return 0;
}

static int set_breakpoint(struct traced_process *p, uint64_t addr, struct site site)
{
	loader_note_client_use(p, site.expects_uprobe ? CLIENT_HAS_TRAPS : CLIENT_HAS_PROBES);
	int error = breakpoint_set(p, addr, OWNER_CLIENT, site);
	if (error < 0 && (error != -EEXIST || site.plan == 0))
		return error;
	breakpoint_find(p, addr)->plan = site.plan;
	p->mailbox->replaced = breakpoint_find(p, addr)->code.first;
	remaps_add_duplicates(p, addr);
	return 0;
}

static int guard_uprobe(struct traced_process *p, uint64_t addr, struct site site)
{
	loader_note_client_use(p, CLIENT_HAS_UPROBES);
	int error = breakpoint_guard(p, addr, site);
	if (error == 0)
		breakpoint_find(p, addr)->plan = site.plan;
	return error;
}

/* Finishes a change to what the client has at `addr`, whose result was `error`. */
static int after_change(struct traced_process *p, uint64_t addr, int error)
{
	if (error < 0)
		return error;
	remaps_renew_duplicates(p, addr);
	process_recheck_events(p);
	return 0;
}

static int change_memory(struct traced_process *p, const struct request *request)
{
	if (request->execs != p->execs)
		return -ESTALE;
	if (request->kind == REQUEST_SET_BREAKPOINT)
		return set_breakpoint(p, request->addr, request->site);
	if (request->kind == REQUEST_GUARD_UPROBE)
		return after_change(p, request->addr,
				    guard_uprobe(p, request->addr, request->site));
	if (request->kind == REQUEST_SET_WATCHPOINT) {
		loader_note_client_use(p, CLIENT_HAS_TRAPS);
		return watchpoint_set(p, request->watchpoint);
	}
	if (request->kind == REQUEST_RAISE_SEMAPHORE)
		return semaphore_raise(p, request->addr);
	return (int)write_keeping_traps(p, request->addr, p->mailbox->bytes, request->value);
}

static int handle_request(struct traced_process *p, const struct request *request)
{
	switch (request->kind) {
	case REQUEST_ATTACH:
		return process_attach(p, request->tid);
	case REQUEST_LAUNCH:
		return process_launch(p, request->tid);
	case REQUEST_WATCH:
		return watch(p, request);
	case REQUEST_RESUME:
	case REQUEST_CONTINUE:
		return process_resume(p, request);
	case REQUEST_NEXT:
	case REQUEST_CLAIM_CHILD: /* which has an answer of its own */
		return 0;
	case REQUEST_STEP:
		return step(p, request->step);
	case REQUEST_STOP:
		return want_stop(p);
	case REQUEST_CONFIRM:
		return confirm_stop(p, request->tid, request->events_seen);
	case REQUEST_SET_STOPS:
		return set_stops(p, request->value);
	case REQUEST_CHOOSE_SYSCALLS:
		return choose_syscalls(p);
	case REQUEST_SET_SIGNAL:
	case REQUEST_SET_SIGINFO:
	case REQUEST_GET_REGS:
	case REQUEST_SET_REGS:
	case REQUEST_GET_REGSET:
	case REQUEST_SET_REGSET:
		return access_thread(p, request);
	case REQUEST_WRITE:
	case REQUEST_SET_BREAKPOINT:
	case REQUEST_SET_WATCHPOINT:
	case REQUEST_GUARD_UPROBE:
	case REQUEST_RAISE_SEMAPHORE:
		return change_memory(p, request);
	case REQUEST_LOWER_SEMAPHORE:
		return semaphore_lower(p, request->addr);
	case REQUEST_DELETE_BREAKPOINT:
		return after_change(p, request->addr,
				    breakpoint_delete(p, request->addr, OWNER_CLIENT));
	case REQUEST_DELETE_WATCHPOINT:
		return watchpoint_delete(p, request->watchpoint);
	case REQUEST_UNGUARD_UPROBE:
		return after_change(p, request->addr, breakpoint_unguard(p, request->addr));
	case REQUEST_CHECK_BREAKPOINTS:
		loader_check(p);
		return 0;
	case REQUEST_SHARE_RECORDING:
		return recorder_map(p, (int)request->value);
	case REQUEST_RECORD:
		return recorder_start(p, request->value, request->addr);
	case REQUEST_ADD_PLAN:
		return recorder_add_plan(p);
	case REQUEST_RELEASE:
		return process_release(p, request->value);
	}
	return -EINVAL;
}

bool process_serve_request(struct traced_process *p)
{
	struct request request = { 0 };
	if (SYS(recvfrom, p->sockets.requests, &request, sizeof(request)) != sizeof(request))
		return false;

	if (request.kind == REQUEST_CLAIM_CHILD) {
		children_serve_claim(p, &request);
		return true;
	}
	if (request.step != 0)
		request_step_over(p, request.step);
	int result = handle_request(p, &request);
	if (result == -EAGAIN && request.kind != REQUEST_ATTACH) {
		process_hold_a_task(p, p->controller->host_pidfd);
		result = handle_request(p, &request);
	}
	if (request_has_answer(request.kind))
		send_message(p->sockets.requests, &result, sizeof(result));
	return request.kind != REQUEST_RELEASE;
}
