/* SPDX-License-Identifier: BSD-2-Clause */
#include "base/text.h"

#include <stdio.h>

bool text_ends_with(const char *text, const char *suffix)
{
	size_t length = strlen(text);
	size_t tail = strlen(suffix);
	return length >= tail && strcmp(text + length - tail, suffix) == 0;
}

const char *text_base_name(const char *path)
{
	const char *slash = strrchr(path, '/');
	return slash != NULL ? slash + 1 : path;
}

/* U+0080 to U+009F, on which terminals act as they do on ESC sequences. */
static bool is_c1_control(const unsigned char *at)
{
	return at[0] == 0xc2 && at[1] >= 0x80 && at[1] <= 0x9f;
}

void text_escape(char *to, size_t size, const char *from)
{
	size_t used = 0;
	bool in_control = false;
	for (const unsigned char *at = (const unsigned char *)from; *at != '\0'; at++) {
		bool escape = in_control || *at < ' ' || *at == 0x7f || is_c1_control(at);
		in_control = is_c1_control(at);
		if (size - used <= (escape ? strlen("\\xNN") : 1))
			break;
		if (escape)
			used += (size_t)snprintf(to + used, size - used, "\\x%02x", *at);
		else
			to[used++] = (char)*at;
	}
	to[used] = '\0';
}

/* A table, as no processor can predict whether an address's next digit is a letter. */
static int hex_digit(char c)
{
	static const uint8_t value_plus_one[UINT8_MAX + 1] = {
		['0'] = 1,  ['1'] = 2,	['2'] = 3,  ['3'] = 4,	['4'] = 5,  ['5'] = 6,
		['6'] = 7,  ['7'] = 8,	['8'] = 9,  ['9'] = 10, ['a'] = 11, ['b'] = 12,
		['c'] = 13, ['d'] = 14, ['e'] = 15, ['f'] = 16, ['A'] = 11, ['B'] = 12,
		['C'] = 13, ['D'] = 14, ['E'] = 15, ['F'] = 16,
	};
	return value_plus_one[(uint8_t)c] - 1;
}

bool text_parse_hex(const char **text, uint64_t *value)
{
	const char *at = *text;
	uint64_t sum = 0;
	for (int digit; (digit = hex_digit(*at)) >= 0; at++) {
		if (sum >> 60 != 0)
			return false;
		sum = sum << 4 | (uint64_t)digit;
	}
	if (at == *text)
		return false;
	*text = at;
	*value = sum;
	return true;
}

void text_format_hex(char *to, const unsigned char *bytes, size_t size)
{
	static const char digits[] = "0123456789abcdef";
	for (size_t i = 0; i < size; i++) {
		*to++ = digits[bytes[i] >> 4];
		*to++ = digits[bytes[i] & 15];
	}
	*to = '\0';
}

/* Folding the full product lets every bit of the input reach every bit of the result. */
static uint64_t mix(uint64_t value)
{
	unsigned __int128 product = (unsigned __int128)value * 0x9e3779b97f4a7c15;
	return (uint64_t)product ^ (uint64_t)(product >> 64);
}

uint64_t text_hash(const void *bytes, size_t size)
{
	const char *at = bytes;
	uint64_t hash = mix(~(uint64_t)size);
	uint64_t word;
	for (; size >= sizeof(word); at += sizeof(word), size -= sizeof(word)) {
		memcpy(&word, at, sizeof(word));
		hash = mix(hash ^ word);
	}
	for (word = 0; size > 0; size--)
		word = word << 8 | (unsigned char)at[size - 1];
	return mix(mix(hash ^ word));
}
