/* SPDX-License-Identifier: BSD-2-Clause */
/* From a packet to its handler, and from there to the reply. */
#include "commands/gdbserver/handlers.h"

#include <string.h>

static const struct named_handler requests[] = {
	{ "!", on_extended },
	{ "?", on_stop_reason },
	{ "D", on_detach },
	{ "G", on_write_general },
	{ "H", on_select_thread },
	{ "M", on_write_hex },
	{ "P", on_write_register },
	{ "T", on_thread_alive },
	{ "X", on_write_binary },
	{ "Z", on_insert },
	{ "g", on_read_general },
	{ "m", on_read_memory },
	{ "p", on_read_register },
	{ "z", on_remove },
	{ "QCatchSyscalls", on_catch_syscalls },
	{ "QDisableRandomization", on_disable_randomization },
	{ "QPassSignals", on_pass_signals },
	{ "QProgramSignals", on_program_signals },
	{ "QStartNoAckMode", on_no_acks },
	{ "qAttached", on_is_attached },
	{ "qC", on_current_thread },
	{ "qGetTLSAddr", on_tls_addr },
	{ "qSupported", on_supported },
	{ "qXfer", on_transfer },
	{ "vAttach", on_attach },
	{ "vCont", on_actions },
	{ "vCont?", on_list_actions },
	{ "vFile", on_file },
	{ "vKill", on_kill },
	{ "vRun", on_run },
};

handler *find_handler(const struct named_handler *handlers, size_t count, struct request name)
{
	for (size_t i = 0; i < count; i++)
		if (request_equals(name, handlers[i].name))
			return handlers[i].handle;
	return NULL;
}

/* Takes the request's name, which is one letter unless it starts with q, Q or v. */
static handler *take_handler(struct request *request)
{
	if (request_is_at(request, "cCsS"))
		return on_plain_resume; /* the letter is its action */

	struct request name = *request;
	if (request_is_at(request, "qQv"))
		name = request_word(request, ":;,");
	else if (request_has_more(request))
		name.end = ++request->next;
	return find_handler(requests, ARRAY_LEN(requests), name);
}

static void answer_packet(struct server *server)
{
	const struct packet_reader *packet = &server->connection.reader;
	struct request request = { packet->data, packet->data + packet->size, false };

	/* The old way to kill is the one request that has no reply. */
	if (request_equals(request, "k")) {
		while (server->inferiors != NULL)
			server_remove(server, server->inferiors, PRELEASE_KILL);
		return;
	}

	server->reply.size = 0;
	handler *handle = take_handler(&request);
	if (handle != NULL)
		handle(server, &request);
	if (request.malformed)
		reply_error(&server->reply, EINVAL);
	if (!server->waiting)
		connection_send(&server->connection, &server->reply);
}

static void refuse(struct server *server, int error)
{
	reply_error(&server->reply, error);
	connection_send(&server->connection, &server->reply);
}

void server_answer(struct server *server)
{
	for (enum input input; (input = connection_next(&server->connection)) != INPUT_NONE;) {
		if (input == INPUT_INTERRUPT)
			server_interrupt(server);
		else if (input != INPUT_PACKET)
			refuse(server, input == INPUT_TOO_LONG ? E2BIG : EBADMSG);
		else if (server->waiting)
			refuse(server, EBUSY);
		else
			answer_packet(server);
	}
}
