/* SPDX-License-Identifier: BSD-2-Clause */
/* The controller's main loop. */
#include <signal.h>
#include <sys/signalfd.h>

#include "control/controller/controller.h"

/* How often to look for traps that have been overwritten. */
#define REPAIR_MS 500

_Noreturn static void exit_controller(void)
{
	for (;;)
		SYS(exit_group, 0);
}

/*
 * Looks for overwritten traps, if that is due, and returns the milliseconds until the next time.
 * Each trap takes about two microseconds to check, so the interval grows with their number.
 */
static int repair_if_due(struct traced_process *p)
{
	if (p->phase != PHASE_RUNNING || p->loader.client < CLIENT_HAS_UPROBES)
		return INT_MAX;
	uint64_t now = clock_ms();
	if (now >= p->breakpoints.repair_due_ms) {
		breakpoints_repair(p, false);
		breakpoints_check_uprobes(p, false);
		p->breakpoints.repair_due_ms = now + REPAIR_MS + p->breakpoints.used / 4;
	}
	return (int)(p->breakpoints.repair_due_ms - now);
}

/* Does what is due by the clock, and returns the milliseconds until the next such thing. */
static int run_timers(struct traced_process *p, bool reply_due)
{
	int until_repair = reply_due ? TICK_MS : repair_if_due(p);
	int until_wake = waits_wake_expired(p);
	return MIN(until_repair, until_wake);
}

/* Waits for something to happen, and deals with it. Returns false once our work is over. */
static bool serve(struct traced_process *p)
{
	/* The host's children may keep its sockets open, so only its pidfd tells of its death. */
	enum {
		CHILDREN,
		REQUESTS,
		LOADER,
		HOST
	};
	struct pollfd fds[] = { [CHILDREN] = { p->controller->signal_fd, POLLIN, 0 },
				[REQUESTS] = { p->sockets.requests, POLLIN, 0 },
				[LOADER] = { p->sockets.loader, POLLIN, 0 },
				[HOST] = { p->controller->host_pidfd, POLLIN, 0 } };
	bool reply_due = p->notices.sent != p->notices.answered && !p->notices.host_stopped;
	int until_timer = run_timers(p, reply_due);
	int timeout = p->controller->sweep_due_ms != 0 ? 1 : until_timer;
	if (poll_fds(fds, ARRAY_LEN(fds), timeout) == 0 && reply_due)
		notices_check_host(p);
	if (fds[HOST].revents != 0 || (fds[LOADER].revents & POLLHUP) != 0)
		return false;

	if (fds[CHILDREN].revents != 0)
		events_on_sigchld(p->controller);
	events_sweep_if_due(p->controller);
	if (fds[LOADER].revents != 0)
		notices_take_reply(p);
	return fds[REQUESTS].revents == 0 || process_serve_request(p);
}

void controller_run(const struct controller_setup *setup)
{
	/* If the host ignores SIGCHLD, the kernel would not send it. */
	freestanding_set_handler(SIGCHLD, SIG_DFL);
	uint64_t child = SIGNAL_BIT(SIGCHLD);
	struct controller c = {
		.host = setup->host,
		.host_pidfd = setup->host_pidfd,
		.signal_fd = (int)SYS(signalfd4, -1, &child, sizeof(child), SFD_NONBLOCK),
		.page_size = setup->page_size,
	};
	if (c.signal_fd < 0 || !task_table_init(&c.task_table))
		exit_controller();

	struct trap_table traps = { .shared = &setup->mailbox->traps, .fd = setup->traps_fd };
	struct traced_process process = { .controller = &c,
					  .sockets = setup->sockets,
					  .mailbox = setup->mailbox,
					  .traps = &traps,
					  .memory_fd = -ESRCH };
	tasks_init(&process.tasks);
	c.process = &process;
	while (!process.failed && serve(&process)) {
		process_advance(&process);
		notices_send(&process);
	}
	if (process.phase != PHASE_RELEASED)
		process_release(&process, 0);
	exit_controller();
}
