/* SPDX-License-Identifier: BSD-2-Clause */
/* Holding a thread, after an exec or a change of code, until the host has looked at the target. */
#include <sys/socket.h>

#include "control/controller/controller.h"

/* How long notices_rescan_now() waits for a slow host. */
#define TIMEOUT_MS 2000

/* Lets tasks go on without a stopped host, except those whose event waits for it anyway. */
static void pass_unwatched_stops(struct traced_process *p)
{
	bool passed = false;
	FOR_EACH_TASK_IN(task, p, TASK_AWAITING_HOST) {
		if (task_next_event(task) != EVENT_NONE)
			continue;
		task->awaited_notice = 0;
		task_hold(task);
		passed = true;
	}
	if (passed) {
		p->notices.pending.reasons |= NOTICE_MISSED;
		loader_drop_unmapped(p);
	}
}

/*
 * Merges a notice into the pending one, and returns its number. A merged notice has no room for the
 * details of two calls, so its range is everything.
 */
static uint64_t add_to_pending(struct notices *notices, struct notice notice)
{
	if (notices->pending.reasons != 0) {
		notice.reasons |= notices->pending.reasons;
		notice.range = (struct extent){ 0, UINTPTR_MAX };
		notice.pc = 0;
	}
	notices->pending = notice;
	return ++notices->raised;
}

void notices_raise(struct traced_process *p, struct task *task, struct notice notice)
{
	if (!p->notices.wanted)
		return;
	task->awaited_notice = add_to_pending(&p->notices, notice);
	task_hold(task);
	if (p->notices.host_stopped)
		pass_unwatched_stops(p);
}

void notices_send(struct traced_process *p)
{
	struct notices *notices = &p->notices;
	if (notices->sent != notices->answered || notices->sent == notices->raised)
		return;

	notices->pending.wants_remaps = loader_wants_remaps(p);
	bool lends_memory = p->is_child && (notices->pending.reasons & NOTICE_EXEC) != 0;
	if (!lends_memory || send_descriptors(p->sockets.loader, &notices->pending,
					      sizeof(notices->pending), &p->memory_fd, 1) < 0)
		send_message(p->sockets.loader, &notices->pending, sizeof(notices->pending));
	notices->check_due_ms = clock_ms() + TICK_MS;
	notices->sent = notices->raised;
	notices->sent_reasons = notices->pending.reasons;
	notices->pending.reasons = 0;
}

bool notices_take_reply(struct traced_process *p)
{
	struct notice_reply reply = { 0 };
	if (SYS(recvfrom, p->sockets.loader, &reply, sizeof(reply), MSG_DONTWAIT) != sizeof(reply))
		return false;

	struct notices *notices = &p->notices;
	notices->answered = notices->sent;
	notices->host_stopped = false;

	/* A reply that predates the last exec is about the old program. */
	if (notices->last_exec <= notices->answered)
		loader_on_reply(p, notices->sent_reasons, &reply);
	FOR_EACH_TASK_IN(task, p, TASK_AWAITING_HOST) {
		if (task->awaited_notice > notices->answered)
			continue;
		task_hold(task);
		task->call.loading = reply.loader_busy && loader_needs_calls(p);
	}
	return true;
}

void notices_rescan_now(struct traced_process *p, enum notice_reason reason)
{
	if (!p->notices.wanted)
		return;
	uint64_t number = add_to_pending(&p->notices, (struct notice){ .reasons = reason });
	struct pollfd reply = { p->sockets.loader, POLLIN, 0 };
	for (int waited = 0; p->notices.answered < number && waited < TIMEOUT_MS;) {
		notices_send(p);
		if (poll_fds(&reply, 1, TICK_MS) > 0) {
			if (!notices_take_reply(p))
				return;
			continue;
		}
		notices_check_host(p);
		waited += p->notices.host_stopped ? TIMEOUT_MS : TICK_MS;
	}
}

/* A host that job control or a debugger has stopped catches up later. */
void notices_check_host(struct traced_process *p)
{
	p->notices.check_due_ms = clock_ms() + TICK_MS;
	char state = proc_state_letter(p->controller->host);
	p->notices.host_stopped = state == 'T' || state == 't';
	if (p->notices.host_stopped)
		pass_unwatched_stops(p);
}

uint64_t notices_check_due_ms(const struct traced_process *p)
{
	const struct notices *notices = &p->notices;
	return notices->sent != notices->answered && !notices->host_stopped ? notices->check_due_ms
									    : 0;
}
