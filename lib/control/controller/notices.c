/* SPDX-License-Identifier: BSD-2-Clause */
/* Holding a thread, after an exec or a change of code, until the host has looked at the target. */
#include <sys/socket.h>

#include "control/controller/controller.h"

/* How long notices_look_now() waits for a host that is slow. */
#define TIMEOUT_MS 2000

/* A stop that the client will see waits for the host in any case. */
static void pass_unwatched_stops(struct controller *c)
{
	bool passed = false;
	FOR_EACH_TASK(task, c) {
		if (task->awaits == 0 || client_wants(c, task))
			continue;
		task->awaits = 0;
		passed = true;
	}
	if (passed) {
		c->notices.pending.reasons |= NOTICE_MISSED;
		loader_drop_unmapped(c);
	}
}

/* One notice speaks for all that has happened since the last, but has room for one call only. */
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

void notices_raise(struct controller *c, struct task *task, struct notice notice)
{
	if (!c->notices.wanted)
		return;
	task->awaits = add_to_pending(&c->notices, notice);
	if (c->notices.host_stopped)
		pass_unwatched_stops(c);
}

void notices_send(struct controller *c)
{
	struct notices *notices = &c->notices;
	if (notices->sent != notices->answered || notices->sent == notices->raised)
		return;

	notices->pending.wants_remaps = loader_wants_remaps(c);
	send_message(c->from.sockets.loader, &notices->pending, sizeof(notices->pending));
	notices->sent = notices->raised;
	notices->sent_reasons = notices->pending.reasons;
	notices->pending.reasons = 0;
}

bool notices_take_reply(struct controller *c)
{
	struct notice_reply reply = { 0 };
	if (SYS(recvfrom, c->from.sockets.loader, &reply, sizeof(reply), MSG_DONTWAIT) !=
	    sizeof(reply))
		return false;

	struct notices *notices = &c->notices;
	notices->answered = notices->sent;
	notices->host_stopped = false;

	/* After an exec that the host has yet to hear of, it speaks of the old program. */
	if (notices->last_exec <= notices->answered)
		loader_on_reply(c, notices->sent_reasons, &reply);
	FOR_EACH_TASK(task, c) {
		if (task->awaits == 0 || task->awaits > notices->answered)
			continue;
		task->awaits = 0;
		task->loading = reply.loader_busy && loader_needs_calls(c);
	}
	return true;
}

void notices_rescan_now(struct controller *c, enum notice_reason reason)
{
	if (!c->notices.wanted)
		return;
	uint64_t number = add_to_pending(&c->notices, (struct notice){ .reasons = reason });
	struct pollfd reply = { c->from.sockets.loader, POLLIN, 0 };
	for (int waited = 0; c->notices.answered < number && waited < TIMEOUT_MS;) {
		notices_send(c);
		if (poll_fds(&reply, 1, TICK_MS) > 0) {
			if (!notices_take_reply(c))
				return;
			continue;
		}
		notices_check_host(c);
		waited += c->notices.host_stopped ? TIMEOUT_MS : TICK_MS;
	}
}

/* A host that job control or a debugger has stopped catches up later. */
void notices_check_host(struct controller *c)
{
	char state = proc_state_letter(c->from.host);
	c->notices.host_stopped = state == 'T' || state == 't';
	if (c->notices.host_stopped)
		pass_unwatched_stops(c);
}
