/* SPDX-License-Identifier: BSD-2-Clause */
/* The server's processes: starting them, finding them and letting them go. */
#include "commands/gdbserver/server.h"

#include <errno.h>
#include <sys/personality.h>
#include <unistd.h>

static const struct proc_options options = { .size = sizeof(options), .flags = PATTACH_LAZY };

int server_choose_stops(const struct server *server, struct inferior *inferior)
{
	unsigned stops = PROC_STOP_JOB_CONTROL;
	if (inferior->syscalls.on)
		stops |= PROC_STOP_SYSENTRY | PROC_STOP_SYSEXIT;
	if (server->features.fork_events || server->features.vfork_events)
		stops |= PROC_STOP_CHILDREN;
	return proc_set_stops(inferior->handle, stops);
}

struct inferior *server_add(struct server *server, struct proc_handle *handle, bool attached)
{
	struct inferior **end = &server->inferiors;
	while (*end != NULL)
		end = &(*end)->next;
	*end = inferior_create(handle, attached);
	return *end;
}

/* Takes the result of a proc_open_*() call. */
static bool add_and_select(struct server *server, struct proc_handle *handle, bool attached)
{
	struct inferior *inferior = handle != NULL ? server_add(server, handle, attached) : NULL;
	if (handle == NULL || (inferior != NULL && server_choose_stops(server, inferior) != 0))
		complain_of_library();
	if (inferior == NULL)
		return false;
	server->selected = (struct thread){ inferior, inferior_any_thread(inferior) };
	server->stop_signal = attached ? 0 : signal_to_gdb(SIGTRAP);
	return true;
}

/* A proc_child_func. If a seccomp filter forbids fixed addresses, they stay random. */
static void prepare_command(void *arg)
{
	const struct server *server = arg;
	sigprocmask(SIG_SETMASK, &server->old_mask, NULL);
	int persona = personality(0xffffffff);
	if (!server->randomize && persona >= 0)
		personality((unsigned long)persona | ADDR_NO_RANDOMIZE);
}

bool server_launch(struct server *server, char *const *argv)
{
	return add_and_select(
		server, proc_open_command(argv[0], argv, NULL, prepare_command, server, &options),
		false);
}

bool server_attach(struct server *server, pid_t pid)
{
	return add_and_select(server, proc_open_pid(pid, &options), true);
}

/* A signal that gdb would not have passed, such as SIGINT, must not kill a process that runs on. */
static void discard_signals(const struct server *server, const struct inferior *inferior)
{
	for (struct held_signal *held = inferior->signals.first; held != NULL; held = held->next)
		if (server->discarded_signals[signal_to_gdb(held->signal)])
			proc_set_signal(inferior->handle, held->tid, 0);
}

bool server_remove(struct server *server, struct inferior *inferior, int reason)
{
	struct inferior **link = &server->inferiors;
	while (*link != inferior)
		link = &(*link)->next;
	*link = inferior->next;
	if (server->selected.inferior == inferior)
		server->selected = (struct thread){ 0 };

	discard_signals(server, inferior);
	bool released = inferior_destroy(inferior, reason);
	server->failed |= !released;
	return released;
}

/* A call can take long, and can wait for another process. So those without one go first. */
static void release_all(struct server *server)
{
	for (struct inferior *each = server->inferiors, *next; each != NULL; each = next) {
		next = each->next;
		if (!each->attached || each->calls.newest == NULL)
			server_remove(server, each, each->attached ? 0 : PRELEASE_KILL);
	}

	/* A gdb that quits sends this to a server that takes more than five seconds to end. */
	sigset_t blocked;
	sigemptyset(&blocked);
	sigaddset(&blocked, SIGTERM);
	if (server->inferiors != NULL)
		sigprocmask(SIG_BLOCK, &blocked, NULL);
	while (server->inferiors != NULL) {
		struct inferior *inferior = server->inferiors;
		inferior_drop_deferred(inferior, 0);
		discard_signals(server, inferior);
		held_signals_clear(&inferior->signals);
		calls_finish(inferior, server->discarded_signals);
		server_remove(server, inferior, 0);
	}
}

void server_deinit(struct server *server)
{
	release_all(server);
	for (size_t i = 0; i < server->files.count; i++)
		close(server->files.fds[i]);
	free(server->files.fds);
	transfer_clear(&server->transfer);
}

struct inferior *server_find(const struct server *server, pid_t pid)
{
	struct inferior *inferior = server->inferiors;
	if (pid == ID_ANY || pid == ID_ALL)
		return server->selected.inferior != NULL ? server->selected.inferior : inferior;
	while (inferior != NULL && inferior->pid != pid)
		inferior = inferior->next;
	return inferior;
}

struct thread server_find_thread(const struct server *server, struct thread_id id)
{
	struct inferior *inferior = server_find(server, id.pid);
	if (inferior == NULL)
		return (struct thread){ 0 };
	if (id.tid == ID_ANY || id.tid == ID_ALL)
		return (struct thread){ inferior, inferior_any_thread(inferior) };
	if (inferior_has_thread(inferior, id.tid))
		return (struct thread){ inferior, id.tid };

	for (inferior = server->inferiors; inferior != NULL && id.pid <= 0;
	     inferior = inferior->next)
		if (inferior_has_thread(inferior, id.tid))
			return (struct thread){ inferior, id.tid };
	return (struct thread){ 0 };
}
