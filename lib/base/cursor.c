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

const char *cursor_string(struct cursor *cursor)
{
	size_t left = cursor_left(cursor);
	size_t length =
		left > 0 ? strnlen((const char *)cursor->bytes + cursor->position, left) : 0;
	const char *text = cursor_bytes(cursor, length + 1);
	return text != NULL ? text : "";
}
