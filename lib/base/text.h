/* SPDX-License-Identifier: BSD-2-Clause */
/* Small operations on strings. */
#ifndef BASE_TEXT_H
#define BASE_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* Copies as much as fits, always terminated unless `size` is 0. */
static inline void text_copy(char *to, size_t size, const char *from)
{
	if (size == 0)
		return;
	size_t length = strnlen(from, size - 1);
	memcpy(to, from, length);
	to[length] = '\0';
}

static inline bool text_starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends_with(const char *text, const char *suffix);

/* Returns the part of a path after its last slash. */
const char *text_base_name(const char *path);

/* text_copy(), with control characters written as \xNN. `size` is not 0. */
void text_escape(char *to, size_t size, const char *from);

/* Reads hexadecimal digits and moves `*text` past them. Fails on none, or on overflow. */
bool text_parse_hex(const char **text, uint64_t *value);

/* Writes two digits for each byte, and a terminator. */
void text_format_hex(char *to, const unsigned char *bytes, size_t size);

uint64_t text_hash(const void *bytes, size_t size);

#endif
