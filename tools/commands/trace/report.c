/* SPDX-License-Identifier: BSD-2-Clause */
#include "commands/trace/report.h"

#include <inttypes.h>
#include <string.h>

#define MAX_DEPTH 10000
#define MAX_ERRNO 4095

/* What is looked up for an event. */
struct details {
	char *data; /* the data object into which the first argument points, or NULL */
	struct proc_location *locations;
	size_t depth;
	const char *problem; /* why the stack stops short, or NULL */
};

static void details_deinit(struct details *details)
{
	free(details->data);
	free(details->locations);
}

void report_deinit(struct report *report)
{
	free(report->frames);
	count_table_deinit(&report->table);
}

static bool is_result(const struct probe *probe)
{
	return probe->kind == PROBE_RETURN || probe->kind == PROBE_SYSCALL_RETURN;
}

static bool is_known(const struct event *event, size_t arg)
{
	return arg < event->count && (event->unknown & 1U << arg) == 0;
}

static char *name_data(struct proc_handle *handle, uint64_t addr)
{
	struct proc_location at;
	if (proc_symbolize(handle, &(struct proc_addr){ .addr = addr }, 1, &at, sizeof(at)) != 0 ||
	    at.name == NULL || at.type != STT_OBJECT)
		return NULL;
	if (at.offset == 0)
		return must_format("%s`%s", at.object->name, at.demangled);
	return must_format("%s`%s+0x%" PRIx64, at.object->name, at.demangled, at.offset);
}

static void look_up(struct report *report, const struct event *event, struct details *details)
{
	struct proc_handle *handle = report->printer.handle;
	if (!is_result(event->probe) && is_known(event, 0))
		details->data = name_data(handle, event->values[0]);
	if (!report->stacks)
		return;

	if (report->frames == NULL)
		report->frames = must(calloc(MAX_DEPTH, sizeof(*report->frames)));
	enum proc_stack_end end;
	ssize_t depth = proc_unwind(handle, event->tid, report->frames, MAX_DEPTH, &end);
	details->problem = depth < 0 ? "the stack cannot be read" : frame_stack_problem(end);
	if (depth <= 0)
		return;
	/* After a call at the very end of a function, the next address is in another. */
	report->frames[0].is_return |= event->probe->kind == PROBE_RETURN;
	details->locations = frame_locate(&report->printer, report->frames, (size_t)depth);
	details->depth = details->locations != NULL ? (size_t)depth : 0;
}

static size_t args_shown(const struct report *report, const struct event *event)
{
	bool all = event->probe->kind == PROBE_USDT || event->count < report->max_args;
	return all ? event->count : report->max_args;
}

static void print_result_text(struct output *out, const struct event *event)
{
	uint64_t value = event->values[0];
	if (event->probe->kind != PROBE_SYSCALL_RETURN || value == 0 || -value > MAX_ERRNO)
		text_printf(out, " = 0x%" PRIx64, value);
	else
		text_printf(out, " = %" PRId64 " (%s)", (int64_t)value, strerror((int)-value));
}

static void print_text(struct report *report, const struct event *event, const char *data)
{
	struct output *out = &report->out;
	text_printf(out, "%-7d ", event->tid);
	text_name(out, event->probe->label);
	if (is_result(event->probe)) {
		print_result_text(out, event);
		return;
	}

	if (event->probe->kind == PROBE_PLACE)
		return;

	text_printf(out, " (%s", event->probe->kind == PROBE_INLINE ? "inlined" : "");
	for (size_t i = 0; i < args_shown(report, event); i++) {
		if (i > 0)
			text_printf(out, ", ");
		if (i == 0 && data != NULL)
			text_name(out, data);
		else if (is_known(event, i))
			text_printf(out, "0x%" PRIx64, event->values[i]);
		else
			text_printf(out, "?");
	}
	text_printf(out, ")");
}

static void print_json(struct report *report, const struct event *event, const char *data)
{
	struct output *out = &report->out;
	json_number(out, "tid", event->tid);
	json_string(out, "probe", event->probe->label);
	if (is_result(event->probe)) {
		json_hex(out, "value", event->values[0]);
		return;
	}

	json_begin_array(out, "args");
	for (size_t i = 0; i < args_shown(report, event); i++) {
		if (is_known(event, i))
			json_hex(out, NULL, event->values[i]);
		else
			json_null(out, NULL);
	}
	json_end_array(out);
	json_string(out, "data", data);
}

static void print_event(struct report *report, const struct event *event,
			const struct details *details)
{
	struct output *out = &report->out;
	if (out->json) {
		json_begin_object(out, NULL);
		print_json(report, event, details->data);
	} else {
		print_text(report, event, details->data);
	}
	if (report->stacks)
		frame_print_stack(&report->printer, report->frames, details->locations,
				  details->depth, details->problem);
	if (out->json)
		json_end_object(out);
	output_end_line(out);

	/*
	 * Flush before the target resumes, so that its own output stays in order with the events.
	 */
	output_flush(out);
}

/* Semicolons separate folded frames, so those in Rust names become colons. */
static void fold_name(struct output *out, const char *name)
{
	AUTO_FREE char *copy = must(strdup(name));
	for (char *at = copy; (at = strchr(at, ';')) != NULL;)
		*at = ':';
	text_name(out, copy);
}

static void fold_frame(struct output *out, const struct proc_location *location)
{
	if (location->object != NULL) {
		fold_name(out, location->object->name);
		text_printf(out, "`");
	}
	if (location->name != NULL)
		fold_name(out, location->demangled);
	else if (location->start != PROC_UNKNOWN)
		text_printf(out, "0x%" PRIx64, location->start);
	else
		text_printf(out, "[unknown]");
	text_printf(out, ";");
}

static void format_folded(struct output *out, const struct probe *probe,
			  const struct details *details)
{
	/* At an entry, the probe itself is the innermost frame. */
	size_t innermost = probe->kind == PROBE_ENTRY ? 1 : 0;
	for (size_t i = details->depth; i > innermost; i--)
		fold_frame(out, &details->locations[i - 1]);
	fold_name(out, probe->label);
	if (details->data != NULL) {
		text_printf(out, ";");
		fold_name(out, details->data);
	}
}

/* Writes a row of the summary, without its count. */
static void format_row(const struct report *report, struct output *out, const struct probe *probe,
		       const struct details *details)
{
	if (out->json)
		json_string(out, "probe", probe->label);
	else
		text_name(out, probe->label);
	if (!report->stacks)
		return;

	if (out->json) {
		json_string(out, "data", details->data);
	} else if (details->data != NULL) {
		text_printf(out, " (");
		text_name(out, details->data);
		text_printf(out, ")");
	}
	struct frame_printer printer = report->printer;
	printer.out = out;
	frame_print_stack(&printer, report->frames, details->locations, details->depth,
			  details->problem);
}

static void count(struct report *report, const struct probe *probe, const struct details *details,
		  uint64_t hits)
{
	struct output key = { .stream = count_table_begin(&report->table),
			      .json = report->out.json };
	if (report->folded)
		format_folded(&key, probe, details);
	else
		format_row(report, &key, probe, details);
	count_table_add(&report->table, probe, hits);
}

void report_event(struct report *report, const struct event *event)
{
	if (event->probe->withdrawn)
		return;
	if (report_only_counts(report)) {
		event->probe->count++;
		return;
	}

	CLEANUP(details_deinit) struct details details = { 0 };
	look_up(report, event, &details);
	if (report->counts)
		count(report, event->probe, &details, 1);
	else
		print_event(report, event, &details);
}

void report_summary(struct report *report, const struct probes *probes)
{
	for (const struct probe *probe = probes->first; probe != NULL; probe = probe->next)
		if (probe->count > 0)
			count(report, probe, &(struct details){ 0 }, probe->count);
	count_table_sort(&report->table);

	struct output *out = &report->out;
	for (size_t i = 0, shown = 0; i < report->table.count && out->error == 0; i++) {
		const struct count_row *row = report->table.rows[i];
		if (row->probe->withdrawn)
			continue;
		if (out->json)
			text_printf(out, "{%s,\"count\":%" PRIu64 "}", row->text, row->count);
		else if (report->folded)
			text_printf(out, "%s %" PRIu64, row->text, row->count);
		else
			text_printf(out, "%s%10" PRIu64 "  %s",
				    shown++ > 0 && report->stacks ? "\n" : "", row->count,
				    row->text);
		output_end_line(out);
	}
}
