/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What gdb sends to proctool gdbserver. The input is first taken as a stream, which tries the
 * framing. Few of its checksums are right, so each of its lines is then sent as a packet. The
 * server's process is the fuzzer itself, through a handle that can only read.
 */
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "commands/gdbserver/server.h"
#include "fuzz/require.h"

/* Opening it takes longer than the rest of a run, so it is kept unless the input has detached. */
static struct proc_handle *kept_handle;

static struct server *server_create(void)
{
	if (kept_handle == NULL)
		REQUIRE(proc_attach(getpid(), PATTACH_RDONLY | PATTACH_LAZY, &kept_handle) == 0);
	struct inferior *self = must(malloc(sizeof(*self)));
	*self = (struct inferior){ .handle = kept_handle, .pid = getpid(), .attached = true };

	struct server *server = must(calloc(1, sizeof(*server)));
	server->connection.output = memfd_create("replies", MFD_CLOEXEC);
	server->inferiors = self;
	server->selected = (struct thread){ self, self->pid };
	return server;
}

static void server_destroy(struct server *server)
{
	kept_handle = NULL;
	if (server->inferiors != NULL) {
		kept_handle = server->inferiors->handle;
		server->inferiors->handle = NULL;
	}
	server_deinit(server);
	close(server->connection.output);
	free(server);
}

static void feed(struct server *server, const void *bytes, size_t size)
{
	struct connection *connection = &server->connection;
	for (size_t done = 0; done < size; done += connection->received_size) {
		connection->received_size = size - done < sizeof(connection->received)
						    ? size - done
						    : sizeof(connection->received);
		connection->consumed = 0;
		memcpy(connection->received, (const char *)bytes + done, connection->received_size);
		server_answer(server);
	}
}

/* Returns how many packets the server has sent. Each must be sound. */
static size_t count_replies(const struct server *server)
{
	static struct packet_reader reader;
	size_t count = 0;
	char bytes[4096];
	off_t offset = 0;
	for (ssize_t size;
	     (size = pread(server->connection.output, bytes, sizeof(bytes), offset)) > 0;
	     offset += size) {
		for (ssize_t i = 0; i < size; i++) {
			enum input input = packet_reader_feed(&reader, bytes[i]);
			REQUIRE(input != INPUT_BAD_CHECKSUM && input != INPUT_TOO_LONG);
			count += input == INPUT_PACKET;
		}
	}
	REQUIRE(reader.state == BETWEEN_PACKETS);
	return count;
}

/* Returns whether it is due a reply. */
static bool send_line(struct server *server, const char *line, size_t size)
{
	if (memchr(line, '$', size) != NULL || memchr(line, '#', size) != NULL)
		return false;
	char sum[sizeof("#00")];
	snprintf(sum, sizeof(sum), "#%02x", packet_checksum(line, size));
	feed(server, "$", 1);
	feed(server, line, size);
	feed(server, sum, strlen(sum));
	return size != 1 || line[0] != 'k';
}

static void check_stream(const char *data, size_t size)
{
	struct server *server = server_create();
	feed(server, data, size);
	count_replies(server);
	server_destroy(server);
}

static void check_lines(const char *data, size_t size)
{
	struct server *server = server_create();
	size_t due = 0;
	for (const char *line = data, *end;
	     (end = memchr(line, '\n', size - (size_t)(line - data))); line = end + 1)
		due += send_line(server, line, (size_t)(end - line));
	REQUIRE(count_replies(server) == due);
	server_destroy(server);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	/* No input may start or attach to a process, as extended mode would, or choose a file. */
	static const char *const forbidden[] = { "!", "open", "readlink" };
	for (size_t i = 0; i < ARRAY_LEN(forbidden); i++)
		if (memmem(data, size, forbidden[i], strlen(forbidden[i])) != NULL)
			return 0;

	/* The server explains each refusal. A failed check still shows in the stack of its abort.
	 */
	FILE *errors = stderr;
	stderr = must(fopen("/dev/null", "we"));
	check_stream((const char *)data, size);
	check_lines((const char *)data, size);
	fclose(stderr);
	stderr = errors;
	return 0;
}
