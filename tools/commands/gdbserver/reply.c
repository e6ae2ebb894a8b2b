/* SPDX-License-Identifier: BSD-2-Clause */
#include "commands/gdbserver/reply.h"

#include <assert.h>
#include <errno.h>
#include <stdarg.h>

static void append(struct reply *reply, char byte)
{
	assert(reply->size < sizeof(reply->data));
	reply->data[reply->size++] = byte;
}

void reply_format(struct reply *reply, const char *pattern, ...)
{
	size_t room = sizeof(reply->data) - reply->size;
	va_list args;
	va_start(args, pattern);
	int length = vsnprintf(reply->data + reply->size, room, pattern, args);
	va_end(args);
	assert(length >= 0 && (size_t)length < room);
	reply->size += (size_t)length;
}

void reply_hex(struct reply *reply, const void *bytes, size_t size)
{
	static const char digits[] = "0123456789abcdef";
	for (size_t i = 0; i < size; i++) {
		uint8_t byte = ((const uint8_t *)bytes)[i];
		append(reply, digits[byte >> 4]);
		append(reply, digits[byte & 0xf]);
	}
}

void reply_binary(struct reply *reply, const void *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		char byte = ((const char *)bytes)[i];

		/* In a reply, a star would repeat the byte before it. */
		if (byte == '$' || byte == '#' || byte == '*' || byte == PACKET_ESCAPE) {
			append(reply, PACKET_ESCAPE);
			byte ^= PACKET_ESCAPE_XOR;
		}
		append(reply, byte);
	}
}

void reply_ok(struct reply *reply)
{
	reply->size = 0;
	reply_format(reply, "OK");
}

void reply_error(struct reply *reply, int error)
{
	reply->size = 0;
	reply_format(reply, "E%02x", (uint8_t)error);
}

void reply_library_error(struct reply *reply)
{
	reply_error(reply, errno);
	complain_of_library();
}
