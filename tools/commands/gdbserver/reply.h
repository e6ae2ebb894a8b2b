/* SPDX-License-Identifier: BSD-2-Clause */
/* The data of the packet that answers a request. An empty one tells gdb "not supported". */
#ifndef TOOLS_COMMANDS_GDBSERVER_REPLY_H
#define TOOLS_COMMANDS_GDBSERVER_REPLY_H

#include "commands/gdbserver/packet.h"
#include "common/tool.h"

/* So many bytes fit in a reply, in either encoding, beside a few short fields. */
#define MAX_REPLY_BYTES (MAX_PACKET / 2 - 64)

struct reply {
	size_t size;
	char data[MAX_PACKET];
};

/* These append. */
void reply_format(struct reply *reply, const char *pattern, ...) PRINTF_LIKE(2, 3);
void reply_hex(struct reply *reply, const void *bytes, size_t size);
void reply_binary(struct reply *reply, const void *bytes, size_t size);

/* These replace all that it holds. */
void reply_ok(struct reply *reply);
void reply_error(struct reply *reply, int error);

/* Answers with errno, and explains on standard error, as gdb shows the user no reason. */
void reply_library_error(struct reply *reply);

#endif
