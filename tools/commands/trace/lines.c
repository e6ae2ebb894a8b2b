/* SPDX-License-Identifier: BSD-2-Clause */
#include "commands/trace/lines.h"

#include "common/histogram.h"

#include <signal.h>
#include <string.h>

#define TIME_WIDTH 10

static void begin_line(const struct session *session, struct output *out, const struct event *event)
{
	const struct proc_record *record = event->record;
	if (out->json) {
		json_begin_object(out, NULL);
		json_number(out, "pid", record->pid);
		json_number(out, "tid", record->tid);
		json_unsigned(out, "time", record->time);
		return;
	}
	if (session_has_many_processes(session))
		text_id_column(out, record->pid);
	text_id_column(out, record->tid);
	if (event->settings->times) {
		text_seconds(out, record->time - session->start_time, TIME_WIDTH);
		text_char(out, ' ');
	}
}

static void end_line(struct output *out)
{
	if (out->json)
		json_end_object(out);
	output_end_line(out);
}

static void print_result_text(struct output *out, const struct event *event)
{
	const struct proc_record *record = event->record;
	text_literal(out, " = ");
	if (record->typed_result != NULL) {
		value_print(out, record->handle, record->typed_result);
	} else if (!record->has_result) {
		text_literal(out, "void");
	} else if (record->kind == PROC_RECORD_SYSEXIT && record->result < 0 &&
		   record->result >= -MAX_ERRNO) {
		text_signed(out, record->result);
		text_printf(out, " (%s)", strerror((int)-record->result));
	} else {
		text_hex(out, (uint64_t)record->result);
	}

	if (event->settings->times) {
		text_literal(out, " <");
		text_duration(out, record->elapsed);
		text_char(out, '>');
	}
}

static void print_text(struct output *out, const struct event *event)
{
	text_name(out, event->type->label);
	if (event->type->kind == PROC_PROBE_RETURN)
		print_result_text(out, event);
	else
		event_print_values(event, out);
}

static void print_json(struct output *out, const struct event *event)
{
	const struct proc_record *record = event->record;
	json_string(out, "probe", event->type->label);
	if (event->type->kind != PROC_PROBE_RETURN) {
		event_print_bits(event, out);
		event_print_data(event, out);
		if (value_choice_decodes(&event->settings->values))
			event_print_values(event, out);
		return;
	}

	if (record->has_result)
		json_hex(out, "value", (uint64_t)record->result);
	else
		json_null(out, "value");
	if (record->typed_result != NULL) {
		json_begin_array(out, "values");
		value_print(out, record->handle, record->typed_result);
		json_end_array(out);
	}
	json_unsigned(out, "elapsed", record->elapsed);
}

void lines_print_event(const struct session *session, struct output *out, const struct event *event)
{
	begin_line(session, out, event);
	if (out->json)
		print_json(out, event);
	else
		print_text(out, event);
	if (event->settings->stacks)
		event_print_stack(event, out);
	end_line(out);
}

static void json_signal(struct output *out, const char *key, const char *prefix, int signal)
{
	json_key(out, key);
	text_printf(out, "\"%s", prefix);
	text_signal(out, signal);
	text_char(out, '"');
}

/* Returns the address that a fault was about, or PROC_UNKNOWN. */
static uint64_t fault_addr(const struct proc_record *record)
{
	const siginfo_t *info = record->siginfo;
	int signal = record->signal;
	bool is_fault =
		signal == SIGSEGV || signal == SIGBUS || signal == SIGILL || signal == SIGFPE;
	if (!is_fault || info == NULL || info->si_code <= 0 || info->si_code == SI_KERNEL)
		return PROC_UNKNOWN;
	return (uintptr_t)info->si_addr;
}

void lines_print_crash(const struct session *session, struct output *out, const struct event *event)
{
	int signal = event->record->signal;
	uint64_t addr = fault_addr(event->record);
	begin_line(session, out, event);
	if (out->json) {
		/* Every record has a probe. */
		json_signal(out, "probe", "signal:", signal);
		json_signal(out, "signal", "", signal);
		json_addr(out, "address", addr);
	} else {
		text_literal(out, "killed by ");
		text_signal(out, signal);
		text_printf(out, " (%s)", strsignal(signal));
		if (addr != PROC_UNKNOWN) {
			text_literal(out, " at address ");
			text_hex(out, addr);
		}
	}
	event_print_stack(event, out);
	end_line(out);
}
