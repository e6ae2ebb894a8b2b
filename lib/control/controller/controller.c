/* SPDX-License-Identifier: BSD-2-Clause */
/* The controller's main loop, and the host's requests. */
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/socket.h>

#include "control/controller/controller.h"

/* How often to look for traps that have been overwritten. */
#define REPAIR_MS 500

_Noreturn static void exit_controller(void)
{
	for (;;)
		SYS(exit_group, 0);
}

/* Returns a thread whose registers are known, or NULL. */
static struct task *stopped_thread(struct controller *c, pid_t tid)
{
	struct task *task = task_find(c, tid);
	bool still = task != NULL && (task->state == TASK_HELD || task->state == TASK_PARKED);
	return still && !task->guest ? task : NULL;
}

static void request_step_over(struct controller *c)
{
	struct task *task = stopped_thread(c, c->stopped_tid);
	if (task != NULL)
		task->on_trap = true;
}

static int step(struct controller *c)
{
	struct task *task = stopped_thread(c, c->stopped_tid);
	if (task == NULL)
		return -ESRCH;
	if (!step_by_emulation(c, task))
		step_for_real(c, task);
	return 0;
}

/* A parked thread is stopped for real too, unless that would disturb a timed wait. */
static int want_stop(struct controller *c)
{
	if (c->phase != PHASE_RUNNING)
		return 0;
	c->stop_wanted = true;
	FOR_EACH_TASK(task, c)
		if (task->state == TASK_PARKED && task->vfork_child == 0 &&
		    !task->wait.leave_asleep)
			task_interrupt(task);
	return 0;
}

/*
 * Only SIGKILL takes a thread out of its stop. ptrace fails from the moment it is sent, until the
 * thread stops on its way out; and then there is a status to take.
 */
static int confirm_stop(struct controller *c)
{
	unsigned long message;
	bool answers = PTRACE(GETEVENTMSG, c->stopped_tid, 0, &message) == 0;
	const struct task *task = stopped_thread(c, c->stopped_tid);
	bool killed = task != NULL && task->state == TASK_HELD && !answers;
	events_drain(c);
	if (killed || stopped_thread(c, c->stopped_tid) == NULL)
		events_await_end(c);
	return 0;
}

/* A running thread must be resumed anew to stop at its calls. */
static int set_stops(struct controller *c, unsigned stops)
{
	if (c->stops == 0 && stops != 0) {
		tasks_interrupt_all(c);
		FOR_EACH_TASK(task, c)
			call_report_held_entry(task);
	}
	c->stops = stops;
	return 0;
}

static int get_regs(struct controller *c, pid_t tid)
{
	const struct task *task = stopped_thread(c, tid);
	if (task == NULL)
		return -ESRCH;
	c->from.mailbox->regs = task_regs_for_client(c, task);
	return 0;
}

static int set_regs(struct controller *c, pid_t tid, bool pc_chosen)
{
	struct task *task = stopped_thread(c, tid);
	if (task == NULL)
		return -ESRCH;
	if (task->state != TASK_HELD)
		return -EBUSY;

	struct regs regs = c->from.mailbox->regs;
	struct regs shown = task_regs_for_client(c, task);
	bool moved = regs_get(&regs, REG_PC) != regs_get(&shown, REG_PC);
	if (!moved)
		regs_set(&regs, REG_PC, task_place(task).pc);
	if (pc_chosen || moved)
		debug_regs_skip_hit(&regs, false);
	int error = regs_store(tid, &regs);
	if (error < 0)
		return error;
	if (pc_chosen || moved) {
		task->on_trap = false;
		task->step = STEP_DONE;
		if (task->pending_event == EVENT_BREAKPOINT)
			task->pending_event = EVENT_NONE;
	}
	task->regs_changed = false;
	return regs_fetch(tid, &task->regs);
}

static int watch(struct controller *c, const struct request *request)
{
	c->notices.wanted = true;
	c->loader.hook_addr = request->addr;
	c->loader.hook_code = request->site.original;
	return 0;
}

static int set_breakpoint(struct controller *c, uint64_t addr, struct site site)
{
	loader_note_client_use(c, site.expects_uprobe ? CLIENT_HAS_TRAPS : CLIENT_HAS_PROBES);
	int error = breakpoint_set(c, addr, OWNER_CLIENT, site);
	if (error < 0)
		return error;
	c->from.mailbox->replaced = breakpoint_find(c, addr)->code.first;
	remaps_add_duplicates(c, addr);
	return 0;
}

static int guard_uprobe(struct controller *c, uint64_t addr, struct site site)
{
	loader_note_client_use(c, CLIENT_HAS_UPROBES);
	return breakpoint_guard(c, addr, site);
}

static int then_renew_duplicates(struct controller *c, uint64_t addr, int error)
{
	if (error == 0)
		remaps_renew_duplicates(c, addr);
	return error;
}

static int change_memory(struct controller *c, const struct request *request)
{
	if (request->execs != c->execs)
		return -ESTALE;
	if (request->kind == REQUEST_SET_BREAKPOINT)
		return set_breakpoint(c, request->addr, request->site);
	if (request->kind == REQUEST_GUARD_UPROBE)
		return then_renew_duplicates(c, request->addr,
					     guard_uprobe(c, request->addr, request->site));
	if (request->kind == REQUEST_RAISE_SEMAPHORE)
		return semaphore_raise(c, request->addr);
	return (int)write_keeping_traps(c, request->addr, c->from.mailbox->bytes, request->value);
}

static int handle_request(struct controller *c, const struct request *request)
{
	switch (request->kind) {
	case REQUEST_ATTACH:
		return controller_attach(c, request->tid);
	case REQUEST_LAUNCH:
		return controller_launch(c, request->tid);
	case REQUEST_WATCH:
		return watch(c, request);
	case REQUEST_CONTINUE:
		if (c->phase == PHASE_STOPPED)
			c->phase = PHASE_RUNNING;
		return 0;
	case REQUEST_STEP:
		return step(c);
	case REQUEST_STOP:
		return want_stop(c);
	case REQUEST_CONFIRM:
		return confirm_stop(c);
	case REQUEST_SET_STOPS:
		return set_stops(c, request->value);
	case REQUEST_GET_REGS:
		return get_regs(c, request->tid);
	case REQUEST_SET_REGS:
		return set_regs(c, request->tid, request->value != 0);
	case REQUEST_WRITE:
	case REQUEST_SET_BREAKPOINT:
	case REQUEST_GUARD_UPROBE:
	case REQUEST_RAISE_SEMAPHORE:
		return change_memory(c, request);
	case REQUEST_LOWER_SEMAPHORE:
		return semaphore_lower(c, request->addr);
	case REQUEST_DELETE_BREAKPOINT:
		return then_renew_duplicates(c, request->addr,
					     breakpoint_delete(c, request->addr, OWNER_CLIENT));
	case REQUEST_UNGUARD_UPROBE:
		return then_renew_duplicates(c, request->addr,
					     breakpoint_unguard(c, request->addr));
	case REQUEST_CHECK_BREAKPOINTS:
		loader_check(c);
		return 0;
	case REQUEST_RELEASE:
		return controller_release(c, request->value);
	}
	return -EINVAL;
}

/* Returns false if the host has closed its socket. */
static bool serve_request(struct controller *c)
{
	struct request request = { 0 };
	if (SYS(recvfrom, c->from.sockets.requests, &request, sizeof(request)) != sizeof(request))
		return false;

	if (request.step)
		request_step_over(c);
	int result = handle_request(c, &request);
	if (result == -EAGAIN && request.kind != REQUEST_ATTACH) {
		controller_hold_a_task(c, c->from.host_pidfd);
		result = handle_request(c, &request);
	}
	if (request.kind != REQUEST_CONTINUE)
		send_message(c->from.sockets.requests, &result, sizeof(result));
	if (request.kind == REQUEST_RELEASE)
		exit_controller();
	return true;
}

/* Gives the milliseconds until the next look. Each trap takes about two microseconds. */
static int repair_if_due(struct controller *c)
{
	if (c->phase != PHASE_RUNNING || c->loader.client < CLIENT_HAS_UPROBES)
		return INT_MAX;
	uint64_t now = clock_ms();
	if (now >= c->breakpoints.repair_due_ms) {
		breakpoints_repair(c, false);
		breakpoints_check_uprobes(c, false);
		c->breakpoints.repair_due_ms = now + REPAIR_MS + c->breakpoints.used / 4;
	}
	return (int)(c->breakpoints.repair_due_ms - now);
}

/* Does what is due by the clock, and returns how long there is until the next such thing. */
static int run_timers(struct controller *c, bool reply_due)
{
	int until_repair = reply_due ? TICK_MS : repair_if_due(c);
	int until_wake = waits_wake_expired(c);
	return MIN(until_repair, until_wake);
}

/* Waits for something to happen, and deals with it. Returns false once the host is gone. */
static bool serve(struct controller *c)
{
	/* The host's children may hold its sockets open, but not its pidfd unreadable. */
	enum {
		CHILDREN,
		REQUESTS,
		LOADER,
		HOST
	};
	struct pollfd fds[] = { [CHILDREN] = { c->signal_fd, POLLIN, 0 },
				[REQUESTS] = { c->from.sockets.requests, POLLIN, 0 },
				[LOADER] = { c->from.sockets.loader, POLLIN, 0 },
				[HOST] = { c->from.host_pidfd, POLLIN, 0 } };
	bool reply_due = c->notices.sent != c->notices.answered && !c->notices.host_stopped;
	if (poll_fds(fds, ARRAY_LEN(fds), run_timers(c, reply_due)) == 0 && reply_due)
		notices_check_host(c);
	if (fds[HOST].revents != 0 || (fds[LOADER].revents & POLLHUP) != 0)
		return false;

	if (fds[CHILDREN].revents != 0) {
		struct signalfd_siginfo info;
		SYS(read, c->signal_fd, &info, sizeof(info));
		events_drain(c);
	}
	if (fds[LOADER].revents != 0)
		notices_take_reply(c);
	return fds[REQUESTS].revents == 0 || serve_request(c);
}

void controller_run(const struct controller_setup *setup)
{
	/* If the host ignores SIGCHLD, the kernel would not send it. */
	freestanding_set_handler(SIGCHLD, SIG_DFL);
	uint64_t child = SIGNAL_BIT(SIGCHLD);
	struct controller c = {
		.from = *setup,
		.signal_fd = (int)SYS(signalfd4, -1, &child, sizeof(child), SFD_NONBLOCK),
		.memory_fd = -ESRCH,
	};
	if (c.signal_fd < 0)
		exit_controller();

	while (!c.failed && serve(&c)) {
		controller_advance(&c);
		notices_send(&c);
	}
	controller_release(&c, 0);
	exit_controller();
}
