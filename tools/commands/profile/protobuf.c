/* SPDX-License-Identifier: BSD-2-Clause */
#include "commands/profile/protobuf.h"

#include <string.h>

#define MAX_VARINT 10

enum wire_type {
	WIRE_VARINT = 0,
	WIRE_LENGTH = 2
};

void protobuf_deinit(struct protobuf *message)
{
	free(message->bytes);
}

static void insert(struct protobuf *message, size_t at, const void *bytes, size_t size)
{
	if (message->size + size >= message->capacity) {
		message->capacity = 2 * (message->size + size) + 1;
		message->bytes = must(realloc(message->bytes, message->capacity));
	}
	memmove(message->bytes + at + size, message->bytes + at, message->size - at);
	memcpy(message->bytes + at, bytes, size);
	message->size += size;
}

static void insert_varint(struct protobuf *message, size_t at, uint64_t value)
{
	unsigned char bytes[MAX_VARINT];
	size_t size = 0;
	for (; value >= 0x80; value >>= 7)
		bytes[size++] = (unsigned char)(value | 0x80);
	bytes[size++] = (unsigned char)value;
	insert(message, at, bytes, size);
}

void protobuf_varint(struct protobuf *message, uint64_t value)
{
	insert_varint(message, message->size, value);
}

void protobuf_number(struct protobuf *message, unsigned field, uint64_t value)
{
	if (value == 0)
		return;
	protobuf_varint(message, field << 3 | WIRE_VARINT);
	protobuf_varint(message, value);
}

size_t protobuf_begin(struct protobuf *message, unsigned field)
{
	protobuf_varint(message, field << 3 | WIRE_LENGTH);
	return message->size;
}

void protobuf_end(struct protobuf *message, size_t start)
{
	insert_varint(message, start, message->size - start);
}

void protobuf_string(struct protobuf *message, unsigned field, const char *text)
{
	size_t start = protobuf_begin(message, field);
	insert(message, start, text, strlen(text));
	protobuf_end(message, start);
}
