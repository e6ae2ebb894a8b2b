/* SPDX-License-Identifier: BSD-2-Clause */
/* The requests by which gdb sets up the session. */
#include "commands/gdbserver/handlers.h"

#include <string.h>

static const char our_features[] =
	"multiprocess+;swbreak+;hwbreak+;fork-events+;vfork-events+;exec-events+;no-resumed+;"
	"vContSupported+;QStartNoAckMode+;QPassSignals+;QProgramSignals+;QCatchSyscalls+;"
	"QDisableRandomization+;qXfer:features:read+;qXfer:auxv:read+;qXfer:exec-file:read+;"
	"qXfer:libraries-svr4:read+;qXfer:siginfo:read+;qXfer:siginfo:write+;"
	"qXfer:threads:read+";

void on_supported(struct server *server, struct request *request)
{
	struct features features = { 0 };
	for (const char *separator = ":"; request_accept(request, separator); separator = ";") {
		struct request word = request_word(request, ";");
		features.multiprocess |= request_equals(word, "multiprocess+");
		features.swbreak |= request_equals(word, "swbreak+");
		features.fork_events |= request_equals(word, "fork-events+");
		features.vfork_events |= request_equals(word, "vfork-events+");
		features.exec_events |= request_equals(word, "exec-events+");
		features.no_resumed |= request_equals(word, "no-resumed+");
	}
	if (!request_finish(request))
		return;

	/* Without process ids, gdb could not tell a child from a thread. */
	features.fork_events &= features.multiprocess;
	features.vfork_events &= features.multiprocess;
	server->features = features;
	for (struct inferior *each = server->inferiors; each != NULL; each = each->next)
		if (server_choose_stops(server, each) != 0)
			complain_of_library();
	reply_format(&server->reply, "PacketSize=%zx;%s", MAX_PACKET, our_features);
}

static void turn_on(struct server *server, struct request *request, bool *mode)
{
	if (!request_finish(request))
		return;
	*mode = true;
	reply_ok(&server->reply);
}

void on_no_acks(struct server *server, struct request *request)
{
	turn_on(server, request, &server->connection.no_acks);
}

void on_extended(struct server *server, struct request *request)
{
	turn_on(server, request, &server->extended);
}

void on_disable_randomization(struct server *server, struct request *request)
{
	bool disable = request_number_after(request, ":", 1) != 0;
	if (!request_finish(request))
		return;
	server->randomize = !disable;
	reply_ok(&server->reply);
}

/* Takes numbers with semicolons between them, and perhaps one after. Sets each in `listed`. */
static bool take_list(struct request *request, bool *listed, size_t count)
{
	while (request_has_more(request)) {
		listed[request_number(request, count - 1)] = true;
		if (!request_accept(request, ";"))
			break;
	}
	return request_finish(request);
}

void on_pass_signals(struct server *server, struct request *request)
{
	bool listed[GDB_SIGNALS] = { 0 };
	request_expect(request, ":");
	if (!take_list(request, listed, GDB_SIGNALS))
		return;
	memcpy(server->passed_signals, listed, sizeof(listed));
	reply_ok(&server->reply);
}

void on_program_signals(struct server *server, struct request *request)
{
	bool listed[GDB_SIGNALS] = { 0 };
	request_expect(request, ":");
	if (!take_list(request, listed, GDB_SIGNALS))
		return;
	for (size_t i = 0; i < GDB_SIGNALS; i++)
		server->discarded_signals[i] = !listed[i];
	reply_ok(&server->reply);
}

/* The library chooses by name. If a call has none, all calls stop, and events.c sifts them. */
static int choose_syscalls(const struct inferior *inferior)
{
	const char *names[PROC_MAX_SYSCALLS];
	size_t count = 0;
	bool all = inferior->syscalls.all;
	for (long number = 0; number < PROC_MAX_SYSCALLS && !all; number++) {
		if (inferior->syscalls.chosen[number]) {
			names[count] =
				proc_abi_syscall_name(inferior->processor.syscall_abi, number);
			all = names[count++] == NULL;
		}
	}
	return proc_choose_syscalls(inferior->handle, all ? NULL : names, all ? 0 : count);
}

void on_catch_syscalls(struct server *server, struct request *request)
{
	struct syscall_filter filter = { .on = request_number_after(request, ":", 1) != 0 };
	filter.all = !filter.on || !request_accept(request, ";");
	if (!filter.all)
		take_list(request, filter.chosen, PROC_MAX_SYSCALLS);
	struct inferior *inferior = finish_for_selected(server, request);
	if (inferior == NULL)
		return;

	inferior->syscalls = filter;
	if (choose_syscalls(inferior) == 0 && server_choose_stops(server, inferior) == 0)
		reply_ok(&server->reply);
	else
		reply_library_error(&server->reply);
}
