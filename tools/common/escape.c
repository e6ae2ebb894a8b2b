/* SPDX-License-Identifier: BSD-2-Clause */
#include "common/escape.h"

#include <stdbool.h>
#include <stdint.h>

#define INVALID UINT32_MAX

struct character {
	uint32_t code; /* or INVALID, with a length of 1 */
	size_t length;
};

/* Decodes UTF-8 whatever the locale, and refuses overlong forms and surrogates. */
static struct character decode(const unsigned char *text)
{
	static const uint32_t least[] = { [2] = 0x80, [3] = 0x800, [4] = 0x10000 };
	const struct character invalid = { INVALID, 1 };

	if (text[0] < 0x80)
		return (struct character){ text[0], 1 };
	if (text[0] < 0xc0 || text[0] >= 0xf8)
		return invalid;

	size_t length = text[0] >= 0xf0 ? 4 : text[0] >= 0xe0 ? 3 : 2;
	uint32_t code = text[0] & (0x7fU >> length);
	for (size_t i = 1; i < length; i++) {
		if ((text[i] & 0xc0) != 0x80)
			return invalid;
		code = code << 6 | (text[i] & 0x3fU);
	}
	if (code < least[length] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
		return invalid;
	return (struct character){ code, length };
}

/* The C0 and C1 controls, Unicode's line separators, and its marks that reorder a line's text. */
static bool is_control(uint32_t code)
{
	return code < 0x20 || (code >= 0x7f && code <= 0x9f) ||
	       (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
}

static bool needs_escape(uint32_t code, bool in_json)
{
	return code == INVALID || is_control(code) || (in_json && (code == '"' || code == '\\'));
}

/* Writes the text up to the first character that needs escaping, and returns where that is. */
static const unsigned char *write_plain(FILE *stream, const unsigned char *text, bool in_json)
{
	const unsigned char *end = text;
	for (struct character next; next = decode(end), !needs_escape(next.code, in_json);)
		end += next.length;
	fwrite_unlocked(text, 1, (size_t)(end - text), stream);
	return end;
}

void escape_text(FILE *stream, const char *text)
{
	const unsigned char *at = (const unsigned char *)text;
	/* After a character's first byte, its other bytes are invalid UTF-8 and get escaped too. */
	while (*(at = write_plain(stream, at, false)) != '\0')
		fprintf(stream, "\\x%02x", *at++);
}

void escape_json(FILE *stream, const char *text)
{
	const unsigned char *at = (const unsigned char *)text;
	putc_unlocked('"', stream);
	while (*(at = write_plain(stream, at, true)) != '\0') {
		struct character next = decode(at);
		if (next.code == '"' || next.code == '\\')
			fprintf(stream, "\\%c", *at);
		else
			fprintf(stream, "\\u%04x", next.code == INVALID ? 0xfffd : next.code);
		at += next.length;
	}
	putc_unlocked('"', stream);
}
