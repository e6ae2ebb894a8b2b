/* SPDX-License-Identifier: BSD-2-Clause */
#include "commands/gdbserver/connection.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

/* A number of repeats is sent as a printable character. */
#define REPEAT_BIAS 29
#define MIN_REPEATS (' ' - REPEAT_BIAS)
#define MAX_REPEATS ('~' - REPEAT_BIAS)

/* After a failed read or write. Whoever gave us the descriptor may have made it non-blocking. */
static bool can_retry(int fd, short events)
{
	if (errno == EAGAIN)
		return poll(&(struct pollfd){ fd, events, 0 }, 1, -1) > 0 || errno == EINTR;
	return errno == EINTR;
}

void connection_receive(struct connection *connection)
{
	ssize_t size;
	do
		size = read(connection->input, connection->received, sizeof(connection->received));
	while (size < 0 && can_retry(connection->input, POLLIN));
	connection->closed |= size <= 0;
	connection->received_size = size > 0 ? (size_t)size : 0;
	connection->consumed = 0;
}

static void send_bytes(struct connection *connection, const char *bytes, size_t size)
{
	for (size_t done = 0; done < size && !connection->closed;) {
		ssize_t written = write(connection->output, bytes + done, size - done);
		if (written >= 0)
			done += (size_t)written;
		else
			connection->closed = !can_retry(connection->output, POLLOUT);
	}
}

/* Returns what is left of the input for the caller. */
static enum input acknowledge(struct connection *connection, enum input input)
{
	if (connection->no_acks)
		return input == INPUT_RESEND ? INPUT_NONE : input;

	switch (input) {
	case INPUT_PACKET:
	case INPUT_TOO_LONG:
		send_bytes(connection, "+", 1);
		return input;
	case INPUT_BAD_CHECKSUM:
		send_bytes(connection, "-", 1);
		return INPUT_NONE;
	case INPUT_RESEND:
		send_bytes(connection, connection->sent, connection->sent_size);
		return INPUT_NONE;
	default:
		return input;
	}
}

enum input connection_next(struct connection *connection)
{
	enum input input = INPUT_NONE;
	while (input == INPUT_NONE && connection->consumed < connection->received_size) {
		char byte = connection->received[connection->consumed++];
		input = acknowledge(connection, packet_reader_feed(&connection->reader, byte));
	}
	return input;
}

/*
 * Shortens each run to its byte, a star, and a character that stands for the number of repeats.
 * That pays even on a pipe, since gdb makes a system call for each byte that it takes.
 */
static char *encode_runs(char *to, const char *data, size_t size)
{
	for (size_t i = 0; i < size;) {
		size_t repeats = 0;
		while (i + repeats + 1 < size && data[i + repeats + 1] == data[i] &&
		       repeats < MAX_REPEATS)
			repeats++;
		while (repeats + REPEAT_BIAS == '#' || repeats + REPEAT_BIAS == '$')
			repeats--;

		*to++ = data[i++];
		if (repeats >= MIN_REPEATS) {
			*to++ = '*';
			*to++ = (char)(repeats + REPEAT_BIAS);
			i += repeats;
		}
	}
	return to;
}

void connection_send(struct connection *connection, const struct reply *reply)
{
	char *data = connection->sent + 1;
	char *end = encode_runs(data, reply->data, reply->size);
	connection->sent[0] = '$';
	end += snprintf(end, sizeof("#00"), "#%02x", packet_checksum(data, (size_t)(end - data)));
	connection->sent_size = (size_t)(end - connection->sent);
	send_bytes(connection, connection->sent, connection->sent_size);
}
