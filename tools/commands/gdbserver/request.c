/* SPDX-License-Identifier: BSD-2-Clause */
#include "commands/gdbserver/request.h"

#include "commands/gdbserver/packet.h"
#include "common/tool.h"

#include <string.h>

static size_t left(const struct request *request)
{
	return (size_t)(request->end - request->next);
}

bool request_has_more(const struct request *request)
{
	return !request->malformed && left(request) > 0;
}

bool request_finish(struct request *request)
{
	request->malformed |= left(request) > 0;
	return !request->malformed;
}

bool request_is_at(const struct request *request, const char *characters)
{
	return left(request) > 0 && *request->next != '\0' &&
	       strchr(characters, *request->next) != NULL;
}

bool request_accept(struct request *request, const char *text)
{
	size_t length = strlen(text);
	if (request->malformed || left(request) < length ||
	    memcmp(request->next, text, length) != 0)
		return false;
	request->next += length;
	return true;
}

void request_expect(struct request *request, const char *text)
{
	if (!request_accept(request, text))
		request->malformed = true;
}

struct request request_word(struct request *request, const char *separators)
{
	const char *start = request->next;
	while (left(request) > 0 && !request_is_at(request, separators))
		request->next++;
	return (struct request){ start, request->next, request->malformed };
}

bool request_equals(struct request word, const char *text)
{
	return request_accept(&word, text) && left(&word) == 0;
}

/* Returns the value of the digit that lies `ahead` bytes on, or -1. */
static int peek_digit(const struct request *request, size_t ahead)
{
	return ahead < left(request) ? hex_value(request->next[ahead]) : -1;
}

uint64_t request_number(struct request *request, uint64_t max)
{
	uint64_t value = 0;
	request->malformed |= peek_digit(request, 0) < 0;
	for (; peek_digit(request, 0) >= 0; request->next++) {
		request->malformed |= value > UINT64_MAX >> 4;
		value = value << 4 | (unsigned)peek_digit(request, 0);
	}
	request->malformed |= value > max;
	return request->malformed ? 0 : value;
}

uint64_t request_number_after(struct request *request, const char *separator, uint64_t max)
{
	request_expect(request, separator);
	return request_number(request, max);
}

static pid_t take_id(struct request *request)
{
	return request_accept(request, "-1") ? ID_ALL : (pid_t)request_number(request, INT_MAX);
}

struct thread_id request_thread_id(struct request *request)
{
	if (!request_accept(request, "p")) {
		pid_t tid = take_id(request);
		return (struct thread_id){ tid == ID_ALL ? ID_ALL : ID_ANY, tid };
	}
	struct thread_id id = { .pid = take_id(request), .tid = ID_ALL };
	if (request_accept(request, "."))
		id.tid = take_id(request);
	return id;
}

size_t request_hex(struct request *request, void *bytes, size_t max)
{
	size_t count = 0;
	for (; count < max && peek_digit(request, 0) >= 0 && peek_digit(request, 1) >= 0; count++) {
		((uint8_t *)bytes)[count] =
			(uint8_t)(peek_digit(request, 0) * 16 + peek_digit(request, 1));
		request->next += 2;
	}
	return count;
}

size_t request_binary(struct request *request, void *bytes, size_t max)
{
	size_t count = 0;
	for (; count < max && left(request) > 0; count++) {
		uint8_t byte = (uint8_t)*request->next++;
		if (byte == PACKET_ESCAPE && left(request) == 0)
			request->malformed = true;
		else if (byte == PACKET_ESCAPE)
			byte = (uint8_t)(*request->next++ ^ PACKET_ESCAPE_XOR);
		((uint8_t *)bytes)[count] = byte;
	}
	return count;
}

char *request_string(struct request *request)
{
	size_t max = 0;
	while (peek_digit(request, 2 * max) >= 0)
		max++;
	char *string = must(calloc(max + 1, 1));
	size_t length = request_hex(request, string, max);
	request->malformed |= strlen(string) != length;
	return string;
}
