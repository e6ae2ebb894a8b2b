/* SPDX-License-Identifier: BSD-2-Clause */
#include "commands/truss/printer.h"

#include "commands/truss/arguments.h"
#include "commands/truss/result.h"
#include "commands/truss/siginfo.h"
#include "common/histogram.h"

#include <signal.h>
#include <sys/wait.h>

#define SECONDS_WIDTH 10

/* A record's siginfo_t has the layout of this host. */
static const struct data_model host_model = { .long_size = sizeof(long),
					      .pointer_size = sizeof(void *),
					      .max_alignment = _Alignof(long) };

static ssize_t write_escaped(void *cookie, const char *text, size_t size)
{
	struct output *out = cookie;
	for (size_t i = 0; i < size; i++) {
		if (text[i] == '"' || text[i] == '\\')
			text_char(out, '\\');
		text_char(out, text[i]);
	}
	return (ssize_t)size;
}

void printer_init(struct printer *printer, struct session *session)
{
	struct output *out = &session->out;
	printer->session = session;
	printer->out = printer->frames.out = out;
	printer->shows_threads = session_has_many_processes(session);
	printer->escaped.stream =
		must(fopencookie(out, "w", (cookie_io_functions_t){ .write = write_escaped }));
}

void printer_deinit(struct printer *printer)
{
	if (printer->escaped.stream != NULL)
		fclose(printer->escaped.stream);
}

static pid_t thread_of(const struct proc_record *record)
{
	return record->tid != 0 ? record->tid : record->pid;
}

static void text_seconds_column(struct output *out, uint64_t ns)
{
	text_seconds(out, ns, SECONDS_WIDTH);
	text_char(out, ' ');
}

static void begin_text(struct printer *printer, const struct proc_record *record, uint64_t time)
{
	struct output *out = printer->out;
	uint64_t start = printer->session->start_time;
	printer->shows_threads |= thread_of(record) != record->pid;
	if (printer->shows_threads)
		text_id_column(out, thread_of(record));
	if (printer->shows_times)
		text_seconds_column(out, time > start ? time - start : 0);
	if (!printer->shows_elapsed)
		return;
	if (record->kind == PROC_RECORD_SYSEXIT || record->kind == PROC_RECORD_BLOCKED)
		text_seconds_column(out, record->elapsed);
	else
		text_spaces(out, SECONDS_WIDTH + 1);
}

/* A call's time is that of its entry. */
static void begin_line(struct printer *printer, const struct proc_record *record)
{
	struct output *out = printer->out;
	uint64_t time = record->time - record->elapsed;
	if (!out->json) {
		begin_text(printer, record, time);
		return;
	}
	json_begin_object(out, NULL);
	json_number(out, "pid", record->pid);
	json_number(out, "tid", thread_of(record));
	json_unsigned(out, "time", time);
}

static void print_stack(struct printer *printer, const struct proc_record *record)
{
	printer->frames.handle = record->handle;
	printer->frames.folds_recursion = record->kind == PROC_RECORD_CRASH;
	AUTO_FREE struct proc_location *locations =
		frame_locate(&printer->frames, record->frames, record->frame_count);
	size_t count = locations != NULL ? record->frame_count : 0;
	frame_print_stack(&printer->frames, record->frames, locations, count,
			  count > 0 ? frame_stack_problem(record->stack_end)
				    : "the stack cannot be read");
}

static void end_line(struct printer *printer, const struct proc_record *record)
{
	if (record->has_stack)
		print_stack(printer, record);
	if (printer->out->json)
		json_end_object(printer->out);
	output_end_line(printer->out);
}

static void print_result_text(const struct decoder *decoder, const struct type *type,
			      const struct proc_record *record)
{
	int error = result_error(record);
	if (record->kind == PROC_RECORD_BLOCKED) {
		text_literal(decoder->out, " <blocked>");
	} else if (!record->has_result) {
		text_literal(decoder->out, " = ?");
	} else if (error != 0) {
		text_literal(decoder->out, error_is_restart(error) ? " = ? " : " = -1 ");
		print_error(decoder->out, error);
	} else {
		text_literal(decoder->out, " = ");
		print_number(decoder, type, (uint64_t)record->result);
	}
}

static void print_result_json(const struct decoder *decoder, const struct type *type,
			      const struct proc_record *record)
{
	struct output *out = decoder->out;
	int error = result_error(record);
	if (!record->has_result || error_is_restart(error))
		json_null(out, "result");
	else if (error != 0 || type->notation == NOTATION_SIGNED)
		json_number(out, "result", error != 0 ? -1 : record->result);
	else
		json_unsigned(out, "result",
			      low_bytes((uint64_t)record->result, decoder->model->long_size));

	if (error == 0) {
		json_null(out, "error");
		return;
	}
	json_begin_string(out, "error");
	print_error(out, error);
	json_end_string(out);
}

void printer_print_call(struct printer *printer, const struct call *call,
			const struct proc_record *record)
{
	struct output *out = printer->out;
	const struct decoder decoder = { out, &printer->escaped, call->model };
	char buffer[CALL_NAME_SIZE];
	const char *name = call_name(call, record->syscall.number, buffer);
	bool is_blocked = record->kind == PROC_RECORD_BLOCKED;

	begin_line(printer, record);
	if (out->json) {
		json_unsigned(out, "elapsed", record->elapsed);
		json_string(out, is_blocked ? "blocked" : "syscall", name);
		json_begin_array(out, "args");
		const struct type *result = print_arguments(&decoder, call->row, record);
		json_end_array(out);
		if (!is_blocked)
			print_result_json(&decoder, result, record);
	} else {
		text_literal(out, name);
		text_char(out, '(');
		const struct type *result = print_arguments(&decoder, call->row, record);
		text_char(out, ')');
		print_result_text(&decoder, result, record);
	}
	end_line(printer, record);
}

static void json_signal(struct output *out, const char *key, int signal)
{
	json_begin_string(out, key);
	text_signal(out, signal);
	json_end_string(out);
}

static void print_delivery(const struct decoder *decoder, const struct proc_record *record)
{
	struct output *out = decoder->out;
	if (out->json) {
		json_signal(out, "signal", record->signal);
		json_begin_string(out, "info");
	} else {
		text_literal(out, "--- ");
		text_signal(out, record->signal);
		text_char(out, ' ');
	}
	print_siginfo(decoder, record->siginfo, sizeof(siginfo_t));
	if (out->json)
		json_end_string(out);
	else
		text_literal(out, " ---");
}

static void print_crash(struct output *out, const struct proc_record *record)
{
	if (out->json) {
		json_signal(out, "dying_of", record->signal);
		return;
	}
	text_literal(out, "--- dying of ");
	text_signal(out, record->signal);
	text_literal(out, " ---");
}

static void print_exit(const struct decoder *decoder, int status)
{
	struct output *out = decoder->out;
	if (!out->json) {
		text_literal(out, "+++ ");
		print_number(decoder, &type_wait_status, (uint32_t)status);
		text_literal(out, " +++");
	} else if (WIFEXITED(status)) {
		json_number(out, "exit", WEXITSTATUS(status));
	} else {
		json_signal(out, "killed_by", WTERMSIG(status));
		json_bool(out, "core_dumped", WCOREDUMP(status) != 0);
	}
}

/* A pipeline's members die of SIGPIPE every day, and their stacks would only be noise. */
static bool is_program_fault(int signal)
{
	return signal == SIGSEGV || signal == SIGBUS || signal == SIGILL || signal == SIGFPE ||
	       signal == SIGABRT || signal == SIGTRAP || signal == SIGSYS;
}

void printer_print_event(struct printer *printer, const struct proc_record *record)
{
	const struct decoder decoder = { printer->out, &printer->escaped, &host_model };
	if (record->kind == PROC_RECORD_CRASH && !printer->shows_stacks &&
	    !is_program_fault(record->signal))
		return;

	begin_line(printer, record);
	if (record->kind == PROC_RECORD_SIGNAL)
		print_delivery(&decoder, record);
	else if (record->kind == PROC_RECORD_CRASH)
		print_crash(printer->out, record);
	else
		print_exit(&decoder, record->status);
	end_line(printer, record);
}
