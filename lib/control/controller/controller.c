/* SPDX-License-Identifier: BSD-2-Clause */
/* The controller's main loop. */
#include <signal.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "control/controller/controller.h"

/* How often to look for traps that have been overwritten. */
#define REPAIR_MS 500

#define MAX_READY  16
#define MAX_STREAK 8

/* What a descriptor in the epoll set is. A socket's tag is added to the address of its process. */
enum source {
	SOURCE_HOST,
	SOURCE_SIGCHLD,
	SOURCE_REQUESTS,
	SOURCE_LOADER,
	SOURCES
};

_Noreturn static void exit_controller(void)
{
	for (;;)
		SYS(exit_group, 0);
}

static int listen_to(const struct controller *c, int fd, struct traced_process *p, enum source tag)
{
	struct epoll_event event = { .events = EPOLLIN, .data.u64 = (uintptr_t)p + tag };
	return (int)SYS(epoll_ctl, c->epoll_fd, EPOLL_CTL_ADD, fd, &event);
}

int controller_listen(struct traced_process *p)
{
	int error = listen_to(p->controller, p->sockets.requests, p, SOURCE_REQUESTS);
	return error < 0 ? error : listen_to(p->controller, p->sockets.loader, p, SOURCE_LOADER);
}

void controller_stop_listening(const struct traced_process *p)
{
	SYS(epoll_ctl, p->controller->epoll_fd, EPOLL_CTL_DEL, p->sockets.requests, NULL);
	SYS(epoll_ctl, p->controller->epoll_fd, EPOLL_CTL_DEL, p->sockets.loader, NULL);
}

static uint64_t repair_due_ms(const struct traced_process *p)
{
	bool needed = p->phase == PHASE_RUNNING && p->loader.client >= CLIENT_HAS_UPROBES &&
		      notices_check_due_ms(p) == 0;
	return needed ? MAX(p->vm->breakpoints.repair_due_ms, 1) : 0;
}

/* Each trap takes about two microseconds to check, so the interval grows with their number. */
static void repair(struct traced_process *p, uint64_t now)
{
	breakpoints_repair(p, false);
	breakpoints_check_uprobes(p, false);
	p->vm->breakpoints.repair_due_ms = now + REPAIR_MS + p->vm->breakpoints.used / 4;
}

static uint64_t next_due_ms(const struct traced_process *p)
{
	return sooner(sooner(repair_due_ms(p), p->wait_due_ms), notices_check_due_ms(p));
}

static void run_timers(struct controller *c, uint64_t now)
{
	c->due_ms = 0;
	if (is_due(c->sweep_due_ms, now))
		events_drain(c);
	FOR_EACH_PROCESS(p, c) {
		if (is_due(repair_due_ms(p), now))
			repair(p, now);
		if (is_due(p->wait_due_ms, now))
			waits_wake_expired(p, now);
		if (is_due(notices_check_due_ms(p), now))
			notices_check_host(p);
		c->due_ms = sooner(c->due_ms, next_due_ms(p));
	}
}

/* Only here is a process freed, so the rest of the controller can keep pointers to them. */
static void advance_touched(struct controller *c)
{
	for (struct traced_process *p; (p = TAILQ_FIRST(&c->touched)) != NULL;) {
		process_advance(p);
		if (p->failed || p->abandoned)
			process_close(p);
		notices_send(p);
		c->due_ms = sooner(c->due_ms, next_due_ms(p));
		TAILQ_REMOVE(&c->touched, p, in_touched);
		p->touched = false;
		if (p->closed && TAILQ_EMPTY(&p->tasks.all))
			process_destroy(p);
	}
}

static void on_socket(struct traced_process *p, enum source source, uint32_t events)
{
	if (p->closed)
		return;
	process_touch(p);
	if (source == SOURCE_REQUESTS ? !process_serve_request(p) : (events & EPOLLHUP) != 0)
		process_close(p);
	else if (source == SOURCE_LOADER)
		notices_take_reply(p);
}

struct ready_list {
	struct controller *controller;
	long count;
	struct epoll_event items[MAX_READY];
};

static bool take_ready(struct ready_list *ready, long timeout_ms)
{
	ready->controller->streak = 0;
	ready->count = SYS(epoll_pwait, ready->controller->epoll_fd, ready->items, MAX_READY,
			   timeout_ms, NULL);
	return ready->count > 0;
}

/* In a trace, the task that stopped last is mostly the next, and asking it saves three calls. */
static bool take_from_last(struct controller *c)
{
	return c->recorder.mode != 0 && c->last_taken != 0 && c->streak++ < MAX_STREAK &&
	       events_take(c, c->last_taken, WNOHANG);
}

static bool take_ready_now(void *arg)
{
	struct ready_list *ready = arg;
	return take_from_last(ready->controller) || take_ready(ready, 0);
}

/* Waits for something to happen, and records it. Returns false if the host has died. */
static bool serve(struct controller *c)
{
	uint64_t due = sooner(c->due_ms, c->sweep_due_ms);
	uint64_t now = due != 0 ? clock_ms() : 0;
	if (is_due(due, now)) {
		run_timers(c, now);
		return true;
	}

	struct ready_list ready = { .controller = c };
	if (!take_from_last(c) && !spin_for(&c->spin, take_ready_now, &ready))
		take_ready(&ready, due != 0 ? (long)MIN(due - now, INT_MAX) : -1);
	for (long i = 0; i < ready.count; i++) {
		uintptr_t tag = ready.items[i].data.u64;
		enum source source = tag % SOURCES;
		if (source == SOURCE_HOST)
			return false;
		if (source == SOURCE_SIGCHLD)
			events_on_sigchld(c);
		else
			on_socket((struct traced_process *)(tag - source), source,
				  ready.items[i].events);
	}
	return true;
}

/* No process may follow another child meanwhile, or a busy tree would never be done with. */
static void close_all(struct controller *c)
{
	FOR_EACH_PROCESS(p, c)
		p->stops &= ~(unsigned)PROC_STOP_CHILDREN;
	c->handles = 0;
	FOR_EACH_PROCESS(p, c)
		process_close(p);
}

/* Each child that we follow takes five descriptors. */
static void allow_many_descriptors(void)
{
	struct rlimit limit = { 0 };
	if (SYS(prlimit64, 0, RLIMIT_NOFILE, NULL, &limit) < 0)
		return;
	limit.rlim_cur = limit.rlim_max;
	SYS(prlimit64, 0, RLIMIT_NOFILE, &limit, NULL);
}

/* The host's children may keep its sockets open, so only its pidfd tells of its death. */
static bool controller_init(struct controller *c, const struct controller_setup *setup)
{
	/* If the host ignores SIGCHLD, the kernel would not send it. */
	freestanding_set_handler(SIGCHLD, SIG_DFL);
	allow_many_descriptors();
	uint64_t child = SIGNAL_BIT(SIGCHLD);
	*c = (struct controller){
		.host = setup->host,
		.host_pidfd = setup->host_pidfd,
		.signal_fd = (int)SYS(signalfd4, -1, &child, sizeof(child), SFD_NONBLOCK),
		.epoll_fd = (int)SYS(epoll_create1, 0),
		.page_size = setup->page_size,
		.handles = 1,
	};
	TAILQ_INIT(&c->processes);
	TAILQ_INIT(&c->touched);
	struct traced_process *first = process_create(c);
	if (first == NULL)
		return false;
	first->sockets = setup->sockets;
	first->mailbox = setup->mailbox;
	first->traps =
		(struct trap_table){ .shared = &setup->mailbox->traps, .fd = setup->traps_fd };
	return task_table_init(&c->task_table) &&
	       listen_to(c, c->host_pidfd, NULL, SOURCE_HOST) == 0 &&
	       listen_to(c, c->signal_fd, NULL, SOURCE_SIGCHLD) == 0 &&
	       controller_listen(first) == 0;
}

void controller_run(const struct controller_setup *setup)
{
	struct controller c;
	if (!controller_init(&c, setup))
		exit_controller();
	while (c.handles > 0 && serve(&c))
		advance_touched(&c);
	close_all(&c);
	exit_controller();
}
