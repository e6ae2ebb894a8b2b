/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A stream of records, as text or as one JSON object a line. Single writes are not checked: the
 * end of a record tells whether the stream still works, and output_finish() reports why not.
 */
#ifndef TOOLS_COMMON_OUTPUT_H
#define TOOLS_COMMON_OUTPUT_H

#include "common/tool.h"

#include <stdio.h>

struct output {
	FILE *stream;
	bool json;
	bool needs_comma;  /* the open JSON object or array has a member */
	int error;	   /* of the first write that failed */
	size_t batch_size; /* flush at the end of a line once so many bytes wait; or 0 */
	bool is_file; /* known to be one, so what is written cannot meet the line of progress */
};

/* The option --json. Its input is a struct output. */
extern const struct argp output_argp;

/*
 * Gives a stream that has not been written yet a large buffer, which is flushed only at the end of
 * a line. Others who write to the same file then never split a line. One stream can have it.
 */
void output_gather_lines(struct output *out);

/* Flushes if anything waits, and otherwise leaves the line of progress alone. */
void output_flush_lines(struct output *out);

/* These two return 0, or -1 once a write has failed. */
int output_end_line(struct output *out);
int output_flush(struct output *out);

/* Flushes, and returns `status`. If any write failed, prints why and returns EXIT_FAILURE. */
int output_finish(struct output *out, int status);

/* Text output. Print any string from a target with text_name(), which escapes it. */
void text_name(struct output *out, const char *name);
void text_printf(struct output *out, const char *pattern, ...) PRINTF_LIKE(2, 3);

/* These take a fraction of printf's time, for what is printed at each event of a trace. */
static inline void text_char(struct output *out, char c)
{
	putc_unlocked(c, out->stream);
}

/* For the tool's own text, which needs no escaping. */
static inline void text_literal(struct output *out, const char *text)
{
	while (*text != '\0')
		text_char(out, *text++);
}

void text_spaces(struct output *out, int count);
void text_signed(struct output *out, int64_t value);
void text_unsigned(struct output *out, uint64_t value);
void text_hex(struct output *out, uint64_t value); /* with 0x */

/* The id of a thread or a process, and spaces to fill the column at the start of a line. */
void text_id_column(struct output *out, pid_t id);

/* Prints SIGINT, SIG34 for a real-time signal, or a number that is no signal. */
void text_signal(struct output *out, int signal);

/* An address in a column of fixed width, or a dash for PROC_UNKNOWN. */
#define ADDR_WIDTH 18
void text_addr(struct output *out, uint64_t addr);

/* JSON. The key is NULL for a record itself, and for an element of an array. */
void json_begin_object(struct output *out, const char *key);
void json_end_object(struct output *out);
void json_begin_array(struct output *out, const char *key);
void json_end_array(struct output *out);
void json_null(struct output *out, const char *key);
void json_bool(struct output *out, const char *key, bool value);
void json_number(struct output *out, const char *key, int64_t value);
void json_unsigned(struct output *out, const char *key, uint64_t value);

/* Starts a member, whose value the caller writes as text. Keys are not escaped. */
void json_key(struct output *out, const char *key);

/* A "0x..." string, whatever the value. */
void json_hex(struct output *out, const char *key, uint64_t value);

/* These write null for NULL and for PROC_UNKNOWN. */
void json_string(struct output *out, const char *key, const char *value);
void json_addr(struct output *out, const char *key, uint64_t value);

#endif
