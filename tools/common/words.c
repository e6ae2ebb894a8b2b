/* SPDX-License-Identifier: BSD-2-Clause */
#include "common/words.h"

#include "common/tool.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#define CHUNK_SIZE 65536
#define ELLIPSIS   "..."

enum encoding {
	UTF8,
	UTF16_LITTLE,
	UTF16_BIG
};

struct splitter {
	const struct word_visitor *visitor;
	enum encoding encoding;
	size_t bytes_seen;
	unsigned char last_byte;
	bool after_return; /* the last character was a carriage return */
	size_t line;
	size_t length;
	char word[MAX_WORD + sizeof(ELLIPSIS)];
};

/* The Unicode spaces that text pasted from documents and web pages has, and the byte order mark. */
static const char *const wide_spaces[] = { "\u00a0", "\u2009", "\u200b", "\u202f", "\ufeff" };

static int end_word(struct splitter *splitter)
{
	size_t length = splitter->length;
	if (length == 0)
		return 0;
	splitter->length = 0;
	if (length > MAX_WORD)
		memcpy(splitter->word + MAX_WORD, ELLIPSIS, sizeof(ELLIPSIS));
	else
		splitter->word[length] = '\0';
	return splitter->visitor->word(splitter->visitor->arg, splitter->word, splitter->line);
}

static bool drop_wide_space(struct splitter *splitter)
{
	for (size_t i = 0; i < ARRAY_LEN(wide_spaces); i++) {
		size_t size = strlen(wide_spaces[i]);
		if (splitter->length >= size &&
		    memcmp(splitter->word + splitter->length - size, wide_spaces[i], size) == 0) {
			splitter->length -= size;
			return true;
		}
	}
	return false;
}

static int take_utf8(struct splitter *splitter, unsigned char byte)
{
	bool ends_line = byte == '\r' || (byte == '\n' && !splitter->after_return);
	splitter->after_return = byte == '\r';

	if (byte == ' ' || (byte >= '\t' && byte <= '\r')) {
		int result = end_word(splitter);
		splitter->line += ends_line;
		return result;
	}
	if (splitter->length > MAX_WORD)
		return 0;
	/* A NUL would end the word early as a C string, so it is replaced. */
	splitter->word[splitter->length++] = byte != '\0' ? (char)byte : '?';
	return byte >= 0x80 && drop_wide_space(splitter) ? end_word(splitter) : 0;
}

/* Converts one UTF-16 unit to UTF-8. Surrogates are not paired up, as no valid address has one. */
static int take_utf16(struct splitter *splitter, unsigned unit)
{
	if (unit < 0x80)
		return take_utf8(splitter, (unsigned char)unit);
	if (unit < 0x800) {
		take_utf8(splitter, (unsigned char)(0xc0 | unit >> 6));
	} else {
		take_utf8(splitter, (unsigned char)(0xe0 | unit >> 12));
		take_utf8(splitter, (unsigned char)(0x80 | (unit >> 6 & 0x3f)));
	}
	return take_utf8(splitter, (unsigned char)(0x80 | (unit & 0x3f)));
}

static int take_byte(struct splitter *splitter, unsigned char byte)
{
	unsigned big = (unsigned)splitter->last_byte << 8 | byte;
	unsigned little = (unsigned)byte << 8 | splitter->last_byte;
	splitter->last_byte = byte;

	if (++splitter->bytes_seen == 2 && (big == 0xfeff || little == 0xfeff)) {
		splitter->encoding = big == 0xfeff ? UTF16_BIG : UTF16_LITTLE;
		splitter->length = 0;
		return 0;
	}
	if (splitter->encoding == UTF8)
		return take_utf8(splitter, byte);
	if (splitter->bytes_seen % 2 != 0)
		return 0;
	return take_utf16(splitter, splitter->encoding == UTF16_BIG ? big : little);
}

/* A read() that waits, even if another process has made the shared descriptor non-blocking. */
static ssize_t read_some(int fd, void *buffer, size_t size)
{
	for (;;) {
		ssize_t count = read(fd, buffer, size);
		if (count >= 0 || (errno != EINTR && errno != EAGAIN))
			return count;
		poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, -1);
	}
}

int words_read(int fd, const struct word_visitor *visitor)
{
	struct splitter splitter = { .visitor = visitor, .line = 1 };
	unsigned char chunk[CHUNK_SIZE];

	while (visitor->before_read(visitor->arg) == 0) {
		ssize_t count = read_some(fd, chunk, sizeof(chunk));
		if (count < 0)
			return -1;
		if (count == 0) {
			end_word(&splitter);
			break;
		}
		for (ssize_t i = 0; i < count; i++)
			if (take_byte(&splitter, chunk[i]) != 0)
				return 0;
	}
	return 0;
}
