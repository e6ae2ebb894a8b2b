/* SPDX-License-Identifier: BSD-2-Clause */
#include "common/output.h"

#include "common/escape.h"
#include "common/options.h"
#include "common/progress.h"

#include <errno.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio_ext.h>
#include <string.h>
#include <sys/stat.h>

#define ID_WIDTH    7
#define BATCH_SIZE  (64 << 10)
#define BUFFER_SIZE (1 << 20)

static const struct argp_option output_options[] = {
	{ "json", OPTION_JSON, NULL, 0, "Print one JSON object a line", 0 },
	{ 0 },
};

static error_t parse_output_option(int key, char *arg, struct argp_state *state)
{
	struct output *out = state->input;
	(void)arg;
	if (key != OPTION_JSON)
		return ARGP_ERR_UNKNOWN;
	out->json = true;
	return 0;
}

const struct argp output_argp = { .options = output_options, .parser = parse_output_option };

static int check(struct output *out)
{
	if (out->error == 0 && ferror_unlocked(out->stream))
		out->error = errno != 0 ? errno : EIO;
	return out->error == 0 ? 0 : -1;
}

void output_gather_lines(struct output *out)
{
	static char buffer[BUFFER_SIZE];
	setvbuf(out->stream, buffer, _IOFBF, sizeof(buffer));

	/* The target may share our standard error, and a pipe keeps only short writes whole. */
	struct stat file;
	bool is_known = fstat(fileno(out->stream), &file) == 0;
	bool is_shared_pipe = out->stream == stderr && is_known && S_ISFIFO(file.st_mode);
	out->batch_size = is_shared_pipe ? PIPE_BUF / 2 : BATCH_SIZE;
	out->is_file = is_known && S_ISREG(file.st_mode);
}

static void make_room(const struct output *out)
{
	if (!out->is_file)
		progress_erase();
}

void output_flush_lines(struct output *out)
{
	if (__fpending(out->stream) == 0)
		return;
	make_room(out);
	fflush(out->stream);
	check(out);
}

int output_end_line(struct output *out)
{
	make_room(out);
	putc_unlocked('\n', out->stream);
	out->needs_comma = false;
	if (out->batch_size != 0 && __fpending(out->stream) >= out->batch_size)
		fflush(out->stream);
	return check(out);
}

int output_flush(struct output *out)
{
	progress_erase();
	fflush(out->stream);
	return check(out);
}

int output_finish(struct output *out, int status)
{
	if (output_flush(out) == 0)
		return status;
	/* main() finishes stdout again, and must not report the same failure twice. */
	clearerr(out->stream);
	return complain("cannot write the output: %s", strerror(out->error));
}

void text_name(struct output *out, const char *name)
{
	escape_text(out->stream, name);
}

void text_printf(struct output *out, const char *pattern, ...)
{
	va_list args;
	va_start(args, pattern);
	vfprintf(out->stream, pattern, args);
	va_end(args);
}

void text_spaces(struct output *out, int count)
{
	while (count-- > 0)
		text_char(out, ' ');
}

/* It is inlined, so that the divisions are by a constant. */
static inline size_t print_number(struct output *out, uint64_t value, unsigned base,
				  size_t min_length)
{
	char text[sizeof("18446744073709551615")];
	size_t length = 0;
	for (; value != 0 || length < min_length; value /= base)
		text[sizeof(text) - ++length] = "0123456789abcdef"[value % base];
	return fwrite_unlocked(text + sizeof(text) - length, 1, length, out->stream);
}

void text_unsigned(struct output *out, uint64_t value)
{
	print_number(out, value, 10, 1);
}

void text_signed(struct output *out, int64_t value)
{
	if (value < 0)
		text_char(out, '-');
	text_unsigned(out, value < 0 ? -(uint64_t)value : (uint64_t)value);
}

void text_hex(struct output *out, uint64_t value)
{
	text_literal(out, "0x");
	print_number(out, value, 16, 1);
}

void text_id_column(struct output *out, pid_t id)
{
	text_spaces(out, ID_WIDTH - (int)print_number(out, (uint64_t)id, 10, 1));
	text_char(out, ' ');
}

void text_signal(struct output *out, int signal)
{
	/* The C library calls SIGIO by its other name, SIGPOLL. */
	const char *name = signal == SIGIO ? "IO" : sigabbrev_np(signal);
	if (signal > 0 && signal < NSIG)
		text_literal(out, "SIG");
	if (signal > 0 && name != NULL)
		text_literal(out, name);
	else
		text_signed(out, signal);
}

void text_addr(struct output *out, uint64_t addr)
{
	if (addr == PROC_UNKNOWN) {
		text_printf(out, "%-*s", ADDR_WIDTH, "-");
		return;
	}
	text_literal(out, "0x");
	print_number(out, addr, 16, ADDR_WIDTH - 2);
}

void json_key(struct output *out, const char *key)
{
	if (out->needs_comma)
		putc_unlocked(',', out->stream);
	out->needs_comma = true;
	if (key == NULL)
		return;
	putc_unlocked('"', out->stream);
	text_literal(out, key);
	text_literal(out, "\":");
}

static void json_begin(struct output *out, const char *key, char bracket)
{
	json_key(out, key);
	putc_unlocked(bracket, out->stream);
	out->needs_comma = false;
}

static void json_end(struct output *out, char bracket)
{
	putc_unlocked(bracket, out->stream);
	out->needs_comma = true;
}

void json_begin_object(struct output *out, const char *key)
{
	json_begin(out, key, '{');
}

void json_end_object(struct output *out)
{
	json_end(out, '}');
}

void json_begin_array(struct output *out, const char *key)
{
	json_begin(out, key, '[');
}

void json_end_array(struct output *out)
{
	json_end(out, ']');
}

void json_null(struct output *out, const char *key)
{
	json_key(out, key);
	fputs_unlocked("null", out->stream);
}

void json_bool(struct output *out, const char *key, bool value)
{
	json_key(out, key);
	fputs_unlocked(value ? "true" : "false", out->stream);
}

void json_number(struct output *out, const char *key, int64_t value)
{
	json_key(out, key);
	text_signed(out, value);
}

void json_unsigned(struct output *out, const char *key, uint64_t value)
{
	json_key(out, key);
	text_unsigned(out, value);
}

void json_hex(struct output *out, const char *key, uint64_t value)
{
	json_key(out, key);
	text_char(out, '"');
	text_hex(out, value);
	text_char(out, '"');
}

void json_string(struct output *out, const char *key, const char *value)
{
	if (value == NULL) {
		json_null(out, key);
		return;
	}
	json_key(out, key);
	escape_json(out->stream, value);
}

void json_addr(struct output *out, const char *key, uint64_t value)
{
	if (value == PROC_UNKNOWN)
		json_null(out, key);
	else
		json_hex(out, key, value);
}
