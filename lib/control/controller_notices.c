/* SPDX-License-Identifier: BSD-2-Clause */
/* Holding a thread at a loader event or an exec until the host has looked at the new objects. */
#include <sys/socket.h>

#include "control/controller.h"

static void drop_unmapped(struct controller *c)
{
	breakpoints_drop_unmapped(&c->memory);
	semaphores_drop_unmapped(c);
}

/* A hit that the client will see waits for the host in any case. */
static void pass_unwatched_hits(struct controller *c)
{
	FOR_EACH_TASK(task, c) {
		if (task->awaits == 0 || task->news != NEWS_BREAKPOINT ||
		    (breakpoint_owners(&c->memory, task_place(task).pc) & OWNER_CLIENT) != 0)
			continue;
		task->awaits = 0;
		c->notices.missed = true;
		drop_unmapped(c);
	}
}

void notices_raise(struct controller *c, struct task *task)
{
	if (!c->notices.wanted)
		return;
	task->awaits = ++c->notices.raised;
	if (c->notices.host_stopped)
		pass_unwatched_hits(c);
}

void notices_send(struct controller *c)
{
	struct notices *notices = &c->notices;
	if (notices->sent != notices->answered || notices->sent == notices->raised)
		return;

	enum notice notice = notices->missed ? NOTICE_MISSED : NOTICE_HOOK;
	if (notices->last_exec > notices->sent)
		notice = NOTICE_EXEC;
	notices->sent = notices->raised;
	notices->missed = false;
	send_message(c->from.sockets.loader, &notice, sizeof(notice));
}

void notices_take_reply(struct controller *c)
{
	struct notice_reply reply = { 0 };
	if (SYS(recvfrom, c->from.sockets.loader, &reply, sizeof(reply), MSG_DONTWAIT) !=
	    sizeof(reply))
		return;

	struct notices *notices = &c->notices;
	notices->answered = notices->sent;
	notices->host_stopped = false;
	sigtrap_on_loader(c, reply.starting_up != 0);
	if (reply.unloaded != 0)
		drop_unmapped(c);
	if (reply.hook_addr != 0 && notices->last_exec == notices->answered)
		breakpoint_set(&c->memory, reply.hook_addr, OWNER_WATCHER);
	FOR_EACH_TASK(task, c)
		if (task->awaits <= notices->answered)
			task->awaits = 0;
}

/* A host that job control or a debugger has stopped catches up later. */
void notices_check_host(struct controller *c)
{
	char state = proc_state_letter(c->from.host);
	c->notices.host_stopped = state == 'T' || state == 't';
	if (c->notices.host_stopped)
		pass_unwatched_hits(c);
}
