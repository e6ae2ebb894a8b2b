/* SPDX-License-Identifier: BSD-2-Clause */
#include "common/escape.h"

#include "common/tool.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define INVALID UINT32_MAX

struct character {
	uint32_t code; /* or INVALID, with a length of 1 */
	size_t length;
};

/* Decodes UTF-8 whatever the locale, and refuses overlong forms and surrogates. */
static struct character decode(const unsigned char *text, const unsigned char *end)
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
		if (text + i == end || (text[i] & 0xc0) != 0x80)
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

/* Returns how many bytes need no escaping. Between quotes, a quote and a backslash do. */
static size_t plain_length(const unsigned char *text, const unsigned char *end, bool is_quoted)
{
	const unsigned char *at = text;
	while (at < end) {
		if (*at >= ' ' && *at < 0x7f) {
			if (is_quoted && (*at == '"' || *at == '\\'))
				break;
			at++;
			continue;
		}
		struct character next = decode(at, end);
		if (next.code == INVALID || is_control(next.code))
			break;
		at += next.length;
	}
	return (size_t)(at - text);
}

/* Writes the escape for what lies at `text`, and returns how many bytes it stands for. */
typedef size_t escape_f(FILE *stream, const unsigned char *text, const unsigned char *end);

static void write_escaped(FILE *stream, const unsigned char *text, size_t size, bool is_quoted,
			  escape_f *escape)
{
	for (size_t done = 0; done < size;) {
		size_t plain = plain_length(text + done, text + size, is_quoted);
		fwrite_unlocked(text + done, 1, plain, stream);
		done += plain;
		if (done < size)
			done += escape(stream, text + done, text + size);
	}
}

static void write_backslashed(FILE *stream, char letter, uint32_t code, int digits)
{
	putc_unlocked('\\', stream);
	putc_unlocked(letter, stream);
	while (digits-- > 0)
		putc_unlocked("0123456789abcdef"[code >> 4 * digits & 0xf], stream);
}

/* After a character's first byte, its other bytes are invalid UTF-8 and get escaped too. */
static size_t escape_as_hex(FILE *stream, const unsigned char *text, const unsigned char *end)
{
	(void)end;
	write_backslashed(stream, 'x', *text, 2);
	return 1;
}

static size_t escape_as_c(FILE *stream, const unsigned char *text, const unsigned char *end)
{
	static const char letters[] = {
		['\0'] = '0', ['\t'] = 't', ['\n'] = 'n', ['\r'] = 'r', ['"'] = '"', ['\\'] = '\\'
	};
	bool would_be_octal = *text == '\0' && text + 1 < end && text[1] >= '0' && text[1] <= '9';
	if (*text >= sizeof(letters) || letters[*text] == '\0' || would_be_octal)
		return escape_as_hex(stream, text, end);
	write_backslashed(stream, letters[*text], 0, 0);
	return 1;
}

static size_t escape_as_json(FILE *stream, const unsigned char *text, const unsigned char *end)
{
	struct character next = decode(text, end);
	if (next.code == '"' || next.code == '\\')
		write_backslashed(stream, (char)next.code, 0, 0);
	else
		write_backslashed(stream, 'u', next.code == INVALID ? 0xfffd : next.code, 4);
	return next.length;
}

void escape_text(FILE *stream, const char *text)
{
	write_escaped(stream, (const unsigned char *)text, strlen(text), false, escape_as_hex);
}

char *escape_to_string(const char *text)
{
	size_t size = strlen(text);
	const unsigned char *bytes = (const unsigned char *)text;
	if (plain_length(bytes, bytes + size, false) == size)
		return must(strdup(text));

	char *escaped = NULL;
	FILE *stream = must(open_memstream(&escaped, &size));
	escape_text(stream, text);
	fclose(stream);
	return must(escaped);
}

void escape_c_bytes(FILE *stream, const void *bytes, size_t size)
{
	write_escaped(stream, bytes, size, true, escape_as_c);
}

void escape_json_bytes(FILE *stream, const void *bytes, size_t size)
{
	write_escaped(stream, bytes, size, true, escape_as_json);
}

void escape_json(FILE *stream, const char *text)
{
	putc_unlocked('"', stream);
	escape_json_bytes(stream, text, strlen(text));
	putc_unlocked('"', stream);
}
