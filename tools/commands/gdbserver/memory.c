/* SPDX-License-Identifier: BSD-2-Clause */
/* The requests for memory. gdb often tries addresses that are not mapped, so we do not complain. */
#include "commands/gdbserver/handlers.h"

#include <sys/param.h>

void on_read_memory(struct server *server, struct request *request)
{
	uint64_t addr = request_number(request, UINT64_MAX);
	uint64_t wanted = request_number_after(request, ",", UINT64_MAX);
	request->malformed |= wanted == 0; /* its reply would be the empty one */
	const struct inferior *inferior = finish_for_selected(server, request);
	if (inferior == NULL)
		return;

	uint8_t bytes[MAX_REPLY_BYTES];
	int size = proc_read(inferior->handle, bytes, MIN(wanted, sizeof(bytes)), addr);
	if (size > 0)
		reply_hex(&server->reply, bytes, (size_t)size);
	else
		reply_error(&server->reply, errno);
}

static void write_memory(struct server *server, struct request *request,
			 size_t (*decode)(struct request *request, void *bytes, size_t max))
{
	uint64_t addr = request_number(request, UINT64_MAX);
	size_t size = request_number_after(request, ",", MAX_PACKET);
	request_expect(request, ":");
	uint8_t bytes[MAX_PACKET];
	if (decode(request, bytes, size) != size)
		request->malformed = true;
	const struct inferior *inferior = finish_for_selected(server, request);
	if (inferior == NULL)
		return;

	/* gdb writes nothing to find out whether the request is supported. */
	ssize_t written = size > 0 ? proc_write(inferior->handle, bytes, size, addr) : 0;
	if (written == (ssize_t)size)
		reply_ok(&server->reply);
	else
		reply_error(&server->reply, written < 0 ? errno : EFAULT);
}

void on_write_hex(struct server *server, struct request *request)
{
	write_memory(server, request, request_hex);
}

void on_write_binary(struct server *server, struct request *request)
{
	write_memory(server, request, request_binary);
}
