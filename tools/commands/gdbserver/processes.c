/* SPDX-License-Identifier: BSD-2-Clause */
/* The requests that start and end the debugging of a process. */
#include "commands/gdbserver/handlers.h"

#include <string.h>

static void reply_selected_stop(struct server *server)
{
	struct thread thread = server->selected;
	if (thread.inferior == NULL)
		thread = server_find_thread(server, (struct thread_id){ ID_ANY, ID_ANY });
	if (thread.inferior != NULL)
		reply_stop(server, thread, server->stop_signal);
	else
		reply_format(&server->reply, "W00");
}

void on_stop_reason(struct server *server, struct request *request)
{
	if (request_finish(request))
		reply_selected_stop(server);
}

/* Unless the user has named a program, gdb leaves it to us, and it is the command line's. */
static bool run(struct server *server, char **argv)
{
	if (argv[0][0] == '\0' && server->program == NULL) {
		complain("name the program to run, with gdb's 'set remote exec-file'");
		return false;
	}
	if (argv[0][0] == '\0') {
		free(argv[0]);
		argv[0] = must(strdup(server->program));
	}
	return server_launch(server, argv);
}

static void reply_started(struct server *server, bool started)
{
	if (started)
		reply_selected_stop(server);
	else
		reply_error(&server->reply, ESRCH);
}

void on_run(struct server *server, struct request *request)
{
	AUTO_FREE char **argv = NULL;
	size_t count = 0;
	request_expect(request, ";");
	do {
		argv = must(reallocarray((void *)argv, count + 2, sizeof(*argv)));
		argv[count++] = request_string(request);
		argv[count] = NULL;
	} while (request_accept(request, ";"));

	if (request_finish(request) && server->extended)
		reply_started(server, run(server, argv));
	for (size_t i = 0; i < count; i++)
		free(argv[i]);
}

void on_attach(struct server *server, struct request *request)
{
	pid_t pid = (pid_t)request_number_after(request, ";", INT_MAX);
	if (request_finish(request) && server->extended)
		reply_started(server, server_attach(server, pid));
}

/* Takes a process id if there is one. If it returns NULL, all is answered. */
static struct inferior *finish_with_pid(struct server *server, struct request *request,
					const char *separator)
{
	pid_t pid = ID_ANY;
	if (request_has_more(request))
		pid = (pid_t)request_number_after(request, separator, INT_MAX);
	if (!request_finish(request))
		return NULL;

	/* A gdb that is not told of process ids makes one up. */
	struct inferior *inferior =
		server_find(server, server->features.multiprocess ? pid : ID_ANY);
	if (inferior == NULL)
		reply_error(&server->reply, ESRCH);
	return inferior;
}

void on_is_attached(struct server *server, struct request *request)
{
	const struct inferior *inferior = finish_with_pid(server, request, ":");
	if (inferior != NULL)
		reply_format(&server->reply, "%d", inferior->attached);
}

static void release(struct server *server, struct request *request, int reason)
{
	struct inferior *inferior = finish_with_pid(server, request, ";");
	if (inferior == NULL)
		return;

	pid_t caller = reason != PRELEASE_KILL ? calls_find_caller(inferior) : 0;
	if (caller != 0) {
		complain("thread %d is in a function that gdb has called; let that return first",
			 caller);
		reply_error(&server->reply, EBUSY);
	} else if (server_remove(server, inferior, reason)) {
		reply_ok(&server->reply);
	} else {
		reply_error(&server->reply, EIO);
	}
}

void on_detach(struct server *server, struct request *request)
{
	release(server, request, 0);
}

void on_kill(struct server *server, struct request *request)
{
	request->malformed |= !request_has_more(request);
	release(server, request, PRELEASE_KILL);
}
