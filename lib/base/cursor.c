/* SPDX-License-Identifier: BSD-2-Clause */
#include "base/cursor.h"

#include <string.h>

void cursor_seek(struct cursor *cursor, uint64_t position)
{
	if (position > cursor->size)
		cursor->failed = true;
	else
		cursor->position = position;
}

const void *cursor_bytes(struct cursor *cursor, uint64_t size)
{
	if (cursor->failed || size > cursor_left(cursor)) {
		cursor->failed = true;
		return NULL;
	}
	const void *bytes = cursor->bytes + cursor->position;
	cursor->position += size;
	return bytes;
}

uint64_t cursor_uint(struct cursor *cursor, size_t size)
{
	const unsigned char *bytes = cursor_bytes(cursor, size);
	uint64_t value = 0;
	for (size_t i = 0; bytes != NULL && i < size; i++)
		value = value << 8 | bytes[cursor->big_endian ? i : size - 1 - i];
	return value;
}

int64_t cursor_int(struct cursor *cursor, size_t size)
{
	uint64_t sign = (uint64_t)1 << (size * 8 - 1);
	return (int64_t)((cursor_uint(cursor, size) ^ sign) - sign);
}

const char *cursor_string(struct cursor *cursor)
{
	size_t left = cursor_left(cursor);
	size_t length =
		left > 0 ? strnlen((const char *)cursor->bytes + cursor->position, left) : 0;
	const char *text = cursor_bytes(cursor, length + 1);
	return text != NULL ? text : "";
}
