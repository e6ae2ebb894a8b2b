/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Following a child. It gets a record, a mailbox and sockets at its first stop, and stays stopped.
 * The host claims its ends of those when it takes the parent's event. If the parent's thread goes
 * on before that, the child is abandoned: it is released as if it had not been followed.
 */
#include <sys/mman.h>
#include <sys/socket.h>

#include "control/controller/controller.h"
#include "control/memory_file.h"

static int connect_pair(int *ours, int *theirs)
{
	int pair[2] = { -1, -1 };
	int error = (int)SYS(socketpair, AF_UNIX, SOCK_SEQPACKET, 0, pair);
	*ours = pair[0];
	*theirs = pair[1];
	return error;
}

static int create_sockets(struct traced_process *child)
{
	struct sockets *ours = &child->sockets;
	struct sockets *theirs = &child->unclaimed.sockets;
	int error = connect_pair(&ours->requests, &theirs->requests);
	if (error == 0)
		error = connect_pair(&ours->stop_fd, &theirs->stop_fd);
	if (error == 0)
		error = connect_pair(&ours->loader, &theirs->loader);
	return error < 0 ? error : controller_listen(child);
}

static int create_mailbox(struct traced_process *child)
{
	int fd = child->unclaimed.mailbox = memory_file_create("libproc-mailbox");
	long result = fd < 0 ? fd : SYS(ftruncate, fd, sizeof(struct mailbox));
	if (result == 0)
		result = SYS(mmap, NULL, sizeof(struct mailbox), PROT_READ | PROT_WRITE, MAP_SHARED,
			     fd, 0);
	if (result < 0)
		return (int)result;
	child->mailbox = (struct mailbox *)result;
	child->traps.shared = &child->mailbox->traps;
	child->traps.fd = memory_file_create("libproc-traps");
	return MIN(child->traps.fd, 0);
}

static void copy_settings(struct traced_process *child, const struct traced_process *parent)
{
	child->origin = parent->origin;
	child->stops = parent->stops;
	child->chosen_calls = parent->chosen_calls;
	child->stack_top = parent->stack_top;
	child->loader = parent->loader;
	child->sigtrap = parent->sigtrap;
}

static int set_up(struct traced_process *child, struct traced_process *parent, bool shares_vm)
{
	int error = create_mailbox(child);
	if (error == 0)
		error = create_sockets(child);
	if (error < 0)
		return error;

	struct task *task = task_add(child, child->pid, ROLE_THREAD);
	if (task == NULL)
		return -ENOMEM;
	task_hold(task);
	child->memory_fd = tracee_open(child->pid).fd;
	if (!vm_inherit(child, parent, shares_vm)) {
		task_remove(task);
		return -ENOMEM;
	}
	copy_settings(child, parent);
	return 0;
}

struct task *children_follow(struct task *parent, pid_t pid, bool shares_vm)
{
	struct traced_process *child = process_create(parent->process->controller);
	parent->fork.pid = pid;
	parent->fork.time = clock_ns();
	parent->fork.error = -ENOMEM;
	if (child == NULL)
		return NULL;

	child->pid = pid;
	child->is_child = true;
	child->awaits_claim = true;
	parent->fork.error = set_up(child, parent->process, shares_vm);
	if (parent->fork.error < 0) {
		child->phase = PHASE_RELEASED;
		process_close(child);
		return NULL;
	}
	child->phase = PHASE_RUNNING;
	child->stop_wanted = true;
	parent->fork.unclaimed = child;
	return task_find(child, pid);
}

void children_abandon(struct task *parent)
{
	struct traced_process *child = parent->fork.unclaimed;
	if (child != NULL) {
		child->abandoned = true;
		process_touch(child);
	}
	parent->fork = (struct fork){ 0 };
}

/* On success, the message that carries the descriptors is the answer. */
static int give_child(const struct traced_process *p, struct fork *fork)
{
	struct traced_process *child = fork->unclaimed;
	if (child == NULL)
		return fork->error < 0 ? fork->error : -ESRCH;

	struct child_files files = child->unclaimed;
	files.traps = child->traps.fd;
	files.memory = child->memory_fd;
	const int answer = 0;
	int error = send_descriptors(p->sockets.requests, &answer, sizeof(answer), &files,
				     CHILD_FILE_COUNT - (files.memory < 0));
	if (error < 0)
		return error;

	fork->unclaimed = NULL;
	child->awaits_claim = false;
	p->controller->handles++;
	process_close_unclaimed(child);
	return 0;
}

void children_serve_claim(struct traced_process *p, const struct request *request)
{
	struct task *parent = NULL;
	int error = process_find_suspended(p, request, &parent);
	if (error == 0)
		error = give_child(p, &parent->fork);
	if (error < 0)
		send_message(p->sockets.requests, &error, sizeof(error));
}
