/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Reads the fields of a packet from left to right. A field that is missing or wrong reads as zero
 * and marks the request as malformed, so a handler reads all its fields and then checks once.
 */
#ifndef TOOLS_COMMANDS_GDBSERVER_REQUEST_H
#define TOOLS_COMMANDS_GDBSERVER_REQUEST_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct request {
	const char *next;
	const char *end;
	bool malformed;
};

#define ID_ALL (-1)
#define ID_ANY 0

/* Each is an id, ID_ALL or ID_ANY. */
struct thread_id {
	pid_t pid;
	pid_t tid;
};

/* Whether a field could still follow. */
bool request_has_more(const struct request *request);

/* Whether all was well formed, and nothing is left. If not, the request is now malformed. */
bool request_finish(struct request *request);

/* Whether one of those characters comes next. */
bool request_is_at(const struct request *request, const char *characters);

/* Skips `text` if it comes next. */
bool request_accept(struct request *request, const char *text);
void request_expect(struct request *request, const char *text);

/* Takes all up to one of the `separators`, or to the end, as a request of its own. */
struct request request_word(struct request *request, const char *separators);
bool request_equals(struct request word, const char *text);

/* Numbers are hexadecimal. */
uint64_t request_number(struct request *request, uint64_t max);
uint64_t request_number_after(struct request *request, const char *separator, uint64_t max);

/* "pPID.TID", "pPID" or "TID" */
struct thread_id request_thread_id(struct request *request);

/* These take at most `max` bytes, as pairs of digits or as escaped binary, and return how many. */
size_t request_hex(struct request *request, void *bytes, size_t max);
size_t request_binary(struct request *request, void *bytes, size_t max);

/* Takes a string in pairs of digits. The caller frees it. */
char *request_string(struct request *request);

#endif
