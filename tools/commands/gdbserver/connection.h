/* SPDX-License-Identifier: BSD-2-Clause */
/* The two descriptors that lead to gdb: buffering, framing and acknowledgements. */
#ifndef TOOLS_COMMANDS_GDBSERVER_CONNECTION_H
#define TOOLS_COMMANDS_GDBSERVER_CONNECTION_H

#include "commands/gdbserver/reply.h"

/* Set the descriptors, and the rest to zero. */
struct connection {
	int input;
	int output;
	bool closed;  /* gdb has gone */
	bool no_acks; /* gdb has asked for that */

	struct packet_reader reader;
	char received[16 << 10];
	size_t received_size;
	size_t consumed;

	char sent[MAX_PACKET + sizeof("$#00")]; /* the last packet, in case it is asked for again */
	size_t sent_size;
};

/* Waits for more bytes. Call it only after connection_next() has given INPUT_NONE. */
void connection_receive(struct connection *connection);

/* Takes what has been received. While packets are acknowledged, it deals with damaged ones. */
enum input connection_next(struct connection *connection);

void connection_send(struct connection *connection, const struct reply *reply);

#endif
