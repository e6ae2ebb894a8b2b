/* SPDX-License-Identifier: BSD-2-Clause */
/* DWARF's variable-length numbers (LEB128), read through a cursor. */
#ifndef BASE_LEB128_H
#define BASE_LEB128_H

#include "base/cursor.h"
#include "base/macros.h"

static inline uint64_t cursor_leb128(struct cursor *cursor, bool is_signed)
{
	uint64_t value = 0;
	for (unsigned shift = 0; shift < 64 && cursor_left(cursor) > 0;) {
		unsigned char byte = cursor->bytes[cursor->position++];
		value |= (uint64_t)(byte & 0x7f) << shift;
		shift += 7;
		if ((byte & 0x80) != 0)
			continue;
		bool negative = is_signed && (byte & 0x40) != 0 && shift < 64;
		return negative ? value | UINT64_MAX << shift : value;
	}
	cursor->failed = true;
	return 0;
}

static inline uint64_t cursor_uleb(struct cursor *cursor)
{
	if (LIKELY(cursor_left(cursor) > 0 && cursor->bytes[cursor->position] < 0x80))
		return cursor->bytes[cursor->position++];
	return cursor_leb128(cursor, false);
}

/* Returns the signed number as unsigned, so that adding it wraps and cannot overflow. */
static inline uint64_t cursor_sleb(struct cursor *cursor)
{
	return cursor_leb128(cursor, true);
}

/* Reads the length that opens a unit or entry, and tells whether its offsets have 4 bytes or 8. */
static inline uint64_t cursor_initial_length(struct cursor *cursor, size_t *offset_size)
{
	uint64_t length = cursor_uint(cursor, 4);
	*offset_size = length == UINT32_MAX ? 8 : 4;
	return *offset_size == 8 ? cursor_uint(cursor, 8) : length;
}

#endif
