/* SPDX-License-Identifier: BSD-2-Clause */
/* The command line of proctool gdbserver, and its main loop. */
#include "commands/gdbserver/server.h"
#include "common/options.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

enum {
	OPTION_RANDOMIZE = OPTION_OF_COMMAND
};

struct settings {
	pid_t pid; /* or 0 */
	bool randomize;
};

static const struct argp_option server_options[] = {
	{ "pid", 'p', "PID", 0, "Attach to this process", 0 },
	{ "randomize", OPTION_RANDOMIZE, NULL, 0, "Leave the command's addresses random", 0 },
	{ 0 },
};

static error_t parse_server_option(int key, char *arg, struct argp_state *state)
{
	struct settings *settings = state->input;

	switch (key) {
	case 'p':
		if (settings->pid != 0)
			usage_error("name only one target");
		settings->pid = (pid_t)parse_positive(arg, INT_MAX, "a process id");
		return 0;
	case OPTION_RANDOMIZE:
		settings->randomize = true;
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp server_argp = { .options = server_options, .parser = parse_server_option };

/* Moves the protocol out of a command's reach. It reads nothing, and writes to standard error. */
static bool take_standard_streams(struct connection *connection)
{
	connection->input = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	connection->output = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
	bool taken = connection->input >= 0 && connection->output >= 0 && nothing >= 0 &&
		     dup2(nothing, STDIN_FILENO) >= 0 && dup2(STDERR_FILENO, STDOUT_FILENO) >= 0;
	if (!taken)
		complain("cannot set standard input and output aside: %s", strerror(errno));
	if (nothing >= 0)
		close(nothing);
	return taken;
}

/* Waits until gdb has sent something, or an event has been dealt with. Returns true for gdb. */
static bool wait_while_running(struct server *server)
{
	size_t count = 1;
	for (const struct inferior *each = server->inferiors; each != NULL; each = each->next)
		count++;
	AUTO_FREE struct pollfd *fds = must(calloc(count, sizeof(*fds)));
	struct pollfd *fd = fds;
	*fd++ = (struct pollfd){ server->connection.input, POLLIN, 0 };
	for (const struct inferior *each = server->inferiors; each != NULL; each = each->next)
		*fd++ = (struct pollfd){ each->running ? proc_event_fd(each->handle) : -1, POLLIN,
					 0 };

	if (poll(fds, count, -1) < 0 && errno != EINTR)
		exit(complain("cannot wait for gdb: %s", strerror(errno)));
	if (fds[0].revents != 0)
		return true;

	/* An event may remove its process from the list. */
	fd = fds + 1;
	for (struct inferior *each = server->inferiors; each != NULL; each = each->next) {
		if (fd++->revents != 0)
			server_take_event(server, each);
		if (!server->waiting)
			break;
	}
	return false;
}

static void serve(struct server *server)
{
	while (!server->connection.closed) {
		if (!server->waiting || wait_while_running(server)) {
			connection_receive(&server->connection);
			server_answer(server);
		}
	}
}

int gdbserver_command(int argc, char **argv)
{
	struct settings settings = { 0 };
	const struct syntax syntax = {
		"-p PID\n-- COMMAND...",
		"Let gdb debug a process, by its remote protocol on standard input and output."
		"\vRun it from gdb:\n"
		"  gdb -ex 'target remote | proctool gdbserver -- ./app' ./app\n"
		"The command's output goes to standard error. When gdb goes away, a command is "
		"killed, and an attached process runs on.",
		{ { &server_argp, &settings } },
	};
	struct operands operands = parse_arguments(&syntax, argc, argv);
	if (operands.before_dashes > 0 || (operands.count > 0) == (settings.pid != 0))
		usage_error("name one target: -p PID, or a command after --");
	if (isatty(STDIN_FILENO))
		usage_error("only gdb can talk to gdbserver; give gdb the command "
			    "'target remote | proctool gdbserver ...'");

	AUTO_FREE struct server *server = must(calloc(1, sizeof(*server)));
	server->program = operands.words[0];
	server->randomize = settings.randomize;

	sigset_t blocked;
	sigemptyset(&blocked);
	sigaddset(&blocked, SIGPIPE);
	sigprocmask(SIG_BLOCK, &blocked, &server->old_mask);
	if (!take_standard_streams(&server->connection))
		return EXIT_FAILURE;
	if (settings.pid != 0 ? !server_attach(server, settings.pid)
			      : !server_launch(server, operands.words))
		return EXIT_FAILURE;

	serve(server);
	server_deinit(server);
	return server->failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
