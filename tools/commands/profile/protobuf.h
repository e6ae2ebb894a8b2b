/* SPDX-License-Identifier: BSD-2-Clause */
/* Writes a message of Protocol Buffers into memory. Start with all zeroes. */
#ifndef TOOLS_PROFILE_PROTOBUF_H
#define TOOLS_PROFILE_PROTOBUF_H

#include "common/tool.h"

struct protobuf {
	unsigned char *bytes;
	size_t size;
	size_t capacity;
};

void protobuf_deinit(struct protobuf *message);

/* A field of an integer type or bool. 0 is the default, and so is left out. */
void protobuf_number(struct protobuf *message, unsigned field, uint64_t value);

void protobuf_string(struct protobuf *message, unsigned field, const char *text);

/* A nested message or a packed list is all that is written between these two, which may nest. */
size_t protobuf_begin(struct protobuf *message, unsigned field);
void protobuf_end(struct protobuf *message, size_t start);

/* A member of a packed list. */
void protobuf_varint(struct protobuf *message, uint64_t value);

#endif
