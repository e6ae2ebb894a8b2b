/* SPDX-License-Identifier: BSD-2-Clause */
/* The life of a process's record. */
#include <sys/socket.h>

#include "control/controller/controller.h"

struct traced_process *process_create(struct controller *c)
{
	struct traced_process *p = block_create(sizeof(*p));
	if (p == NULL)
		return NULL;
	p->controller = c;
	p->sockets = NO_SOCKETS;
	p->unclaimed = NO_CHILD_FILES;
	p->traps.fd = -1;
	p->memory_fd = -ESRCH;
	p->vm = &p->own_vm;
	p->next_sharer = p;
	tasks_init(&p->tasks);
	TAILQ_INSERT_TAIL(&c->processes, p, in_controller);
	return p;
}

void process_touch(struct traced_process *p)
{
	if (!p->touched)
		TAILQ_INSERT_TAIL(&p->controller->touched, p, in_touched);
	p->touched = true;
}

static void close_sockets(const struct sockets *sockets)
{
	SYS(close, sockets->requests);
	SYS(close, sockets->stop_fd);
	SYS(close, sockets->loader);
}

void process_close_unclaimed(struct traced_process *p)
{
	close_sockets(&p->unclaimed.sockets);
	SYS(close, p->unclaimed.mailbox);
	p->unclaimed = NO_CHILD_FILES;
}

void process_close(struct traced_process *p)
{
	if (p->closed)
		return;
	if (p->phase != PHASE_RELEASED)
		process_release(p, 0);
	p->closed = true;
	process_touch(p);
	if (!p->awaits_claim && p->controller->handles > 0)
		p->controller->handles--;

	/* This wakes the host's waiting threads even if a child of the host has our ends too. */
	controller_stop_listening(p);
	SYS(shutdown, p->sockets.stop_fd, SHUT_RDWR);
	close_sockets(&p->sockets);
	p->sockets = NO_SOCKETS;
	process_close_unclaimed(p);
}

void process_destroy(struct traced_process *p)
{
	TAILQ_REMOVE(&p->controller->processes, p, in_controller);
	if (p->controller->stopping == p)
		p->controller->stopping = NULL;
	tracee_close(tracee_of(p));
	breakpoints_deinit(&p->vm->breakpoints);
	semaphores_deinit(&p->vm->semaphores);
	trap_table_unmap_views(&p->traps);
	SYS(close, p->traps.fd);
	block_destroy(p->mailbox, sizeof(*p->mailbox));
	block_destroy(p, sizeof(*p));
}
