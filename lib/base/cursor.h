/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A reader for untrusted bytes. A read past the end gives zeroes and sets `failed`, which stays
 * set, so a parser checks once after a run of reads.
 */
#ifndef BASE_CURSOR_H
#define BASE_CURSOR_H

#include <endian.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct cursor {
	const unsigned char *bytes;
	size_t size;
	size_t position;
	bool big_endian;
	bool failed;
};

/* A cursor over bytes in the host's order. */
static inline struct cursor cursor_native(const void *bytes, size_t size)
{
	return (struct cursor){ .bytes = bytes,
				.size = size,
				.big_endian = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ };
}

static inline size_t cursor_left(const struct cursor *cursor)
{
	return cursor->failed ? 0 : cursor->size - cursor->position;
}

void cursor_seek(struct cursor *cursor, uint64_t position);

/* Returns the next `size` bytes, or NULL. */
static inline const void *cursor_bytes(struct cursor *cursor, uint64_t size)
{
	if (cursor->failed || size > cursor_left(cursor)) {
		cursor->failed = true;
		return NULL;
	}
	const void *bytes = cursor->bytes + cursor->position;
	cursor->position += size;
	return bytes;
}

/* Cuts out the next `size` bytes as a cursor, which has failed if they are not there. */
static inline struct cursor cursor_part(struct cursor *from, uint64_t size)
{
	const void *bytes = cursor_bytes(from, size);
	return (struct cursor){ .bytes = bytes,
				.size = from->failed ? 0 : size,
				.big_endian = from->big_endian,
				.failed = from->failed };
}

/* Integers of 1 to 8 bytes. With a constant size, each is one load. */
static inline uint64_t cursor_uint(struct cursor *cursor, size_t size)
{
	const void *bytes = cursor_bytes(cursor, size);
	uint64_t stored = 0;
	if (bytes == NULL || size == 0 || size > sizeof(stored))
		return 0;
	memcpy(&stored, bytes, size);
	return cursor->big_endian ? be64toh(stored) >> (64 - 8 * size) : le64toh(stored);
}

static inline int64_t cursor_int(struct cursor *cursor, size_t size)
{
	uint64_t sign = (uint64_t)1 << (size * 8 - 1);
	return (int64_t)((cursor_uint(cursor, size) ^ sign) - sign);
}

/* Returns the next terminated string, or "". */
const char *cursor_string(struct cursor *cursor);

#endif
