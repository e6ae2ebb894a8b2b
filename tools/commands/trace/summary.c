/* SPDX-License-Identifier: BSD-2-Clause */
#include "commands/trace/summary.h"

#include <inttypes.h>
#include <string.h>

/* A function without a name goes by its address. Processes agree only on the link-time one. */
static void fold_frame(struct output *out, const struct proc_location *location, bool link_time)
{
	uint64_t bias = link_time && location->object != NULL ? location->object->bias : 0;
	if (location->object != NULL) {
		text_name(out, location->object->name);
		text_char(out, '`');
	}
	if (location->name != NULL)
		text_name(out, location->demangled);
	else if (location->start != PROC_UNKNOWN)
		text_hex(out, location->start - bias);
	else
		text_literal(out, "[unknown]");
}

/* A newline parts the frames for now, since a name cannot hold one, but may hold a semicolon. */
static void format_folded(struct output *out, const struct event *event, bool link_time)
{
	/* At a function's entry, the probe itself is the innermost frame. */
	const struct event_type *type = event->type;
	size_t innermost = type->probe != NULL && type->kind == PROC_PROBE_ENTRY ? 1 : 0;
	for (size_t i = event->depth; i > innermost; i--) {
		fold_frame(out, &event->locations[i - 1], link_time);
		text_char(out, '\n');
	}
	text_name(out, type->label);
	if (value_choice_decodes(&event->settings->values)) {
		event_print_values(event, out);
	} else if (event->data.name != NULL) {
		text_char(out, '\n');
		event_print_data(event, out);
	}
}

/* Semicolons separate folded frames, so those in Rust names become colons. */
static void print_folded(struct output *out, const struct summary_row *row)
{
	for (const char *at = row->text; *at != '\0'; at++)
		text_char(out, (char)(*at == '\n' ? ';' : *at == ';' ? ':' : *at));
	text_printf(out, " %" PRIu64, row->count);
}

/* A latency is that of the function, though it is measured at the return. */
static void format_label(struct output *out, const struct event *event)
{
	const char *label = event->type->label;
	size_t length = strlen(label) - (event->settings->latency ? strlen(RETURN_SUFFIX) : 0);
	AUTO_FREE char *shown = must(strndup(label, length));
	if (out->json)
		json_string(out, "probe", shown);
	else
		text_name(out, shown);
}

/* Writes a row of the summary, without its stack and its figures. */
static void format_heading(struct output *out, const struct event *event)
{
	bool decodes = value_choice_decodes(&event->settings->values);
	format_label(out, event);
	if (decodes)
		event_print_values(event, out);
	if (!event->settings->stacks)
		return;

	if (out->json) {
		event_print_data(event, out);
	} else if (!decodes && event->data.name != NULL) {
		text_literal(out, " (");
		event_print_data(event, out);
		text_char(out, ')');
	}
}

/* Identifies a stack wherever its objects are loaded, which changes at each exec. */
static void format_stack_key(struct output *out, const struct event *event)
{
	for (size_t i = 0; i < event->depth; i++) {
		const struct proc_location *location = &event->locations[i];
		const struct proc_object *object = location->object;
		text_char(out, '\n');
		text_hex(out, event->record->frames[i].addr - (object != NULL ? object->bias : 0));
		text_char(out, ' ');
		if (object != NULL)
			text_literal(out, object->path);
		if (object != NULL && object->build_id != NULL)
			text_literal(out, object->build_id);
		else if (location->name != NULL)
			text_literal(out, location->name);
	}
	text_char(out, '\n');
	text_unsigned(out, event->record->stack_end);
}

static struct output begin_row(struct summary *summary)
{
	return (struct output){ .stream = summary_rows_begin(&summary->table),
				.json = summary->session->out.json,
				.is_file = true };
}

/* The row for those events of a type that came too late to get their own. */
static struct summary_row *find_others(struct summary *summary, const struct event *event)
{
	if (!summary->has_overflowed)
		session_warn(summary->session, PROC_WARNING_OTHER,
			     "the summary is full at %zu rows; events that would need a new one "
			     "are counted as \"others\"",
			     summary->table.count);
	summary->has_overflowed = true;

	struct output draft = begin_row(summary);
	if (summary->settings->folded)
		text_literal(&draft, "[others]\n");
	format_label(&draft, event);
	if (draft.json)
		json_bool(&draft, "others", true);
	else if (!summary->settings->folded)
		text_literal(&draft, " [others]");
	struct summary_row *row = summary_rows_find(&summary->table);
	return row != NULL ? row : summary_rows_add(&summary->table, event->type);
}

static struct summary_row *find_row(struct summary *summary, const struct proc_record *record,
				    struct event_type *type)
{
	const struct settings *settings = summary->settings;
	bool lists_frames = settings->stacks && !settings->folded;
	CLEANUP(event_deinit) struct event event;
	event_init(&event, settings, record, type);

	struct output draft = begin_row(summary);
	if (settings->folded)
		format_folded(&draft, &event, session_has_many_processes(summary->session));
	else
		format_heading(&draft, &event);
	if (lists_frames)
		format_stack_key(&draft, &event);
	struct summary_row *row = summary_rows_find(&summary->table);
	if (row != NULL)
		return row;
	if (summary_rows_are_full(&summary->table) && !settings_count_by_type(settings))
		return find_others(summary, &event);

	if (lists_frames) {
		draft.needs_comma = false;
		format_heading(&draft, &event);
		event_print_stack(&event, &draft);
	}
	return summary_rows_add(&summary->table, type);
}

void summary_add(struct summary *summary, const struct proc_record *record, struct event_type *type)
{
	const struct settings *settings = summary->settings;
	struct summary_row *row = type->row != NULL ? type->row : find_row(summary, record, type);
	if (settings_count_by_type(settings))
		type->row = row;

	row->count++;
	if (settings->latency && row->latency == NULL)
		row->latency = must(calloc(1, sizeof(*row->latency)));
	if (settings->latency)
		histogram_add(row->latency, record->elapsed);
}

static void print_json(struct output *out, const struct summary_row *row)
{
	json_begin_object(out, NULL);
	json_key(out, NULL);
	text_literal(out, row->text);
	json_unsigned(out, "count", row->count);
	if (row->latency != NULL) {
		json_unsigned(out, "elapsed", row->latency->total);
		json_unsigned(out, "longest", row->latency->longest);
		json_histogram(out, "histogram", row->latency);
	}
	json_end_object(out);
}

static void print_latency(struct output *out, const struct summary_row *row)
{
	const struct histogram *latency = row->latency;
	text_literal(out, row->text);
	output_end_line(out);
	text_printf(out, "  %" PRIu64 " call%s, ", row->count, row->count == 1 ? "" : "s");
	text_duration(out, latency->total);
	text_literal(out, " in all, ");
	text_duration(out, latency->total / row->count);
	text_literal(out, " on average, ");
	text_duration(out, latency->longest);
	text_literal(out, " at most");
	output_end_line(out);

	histogram_print_heading(out);
	for (size_t i = 0; i < histogram_rows(latency); i++) {
		output_end_line(out);
		histogram_print_row(out, latency, i);
	}
}

void summary_print(struct summary *summary)
{
	const struct settings *settings = summary->settings;
	struct output *out = &summary->session->out;
	bool is_spaced = (settings->stacks || settings->latency) && !out->json && !settings->folded;
	summary_rows_sort(&summary->table);

	for (size_t i = 0, shown = 0; i < summary->table.count && out->error == 0; i++) {
		const struct summary_row *row = summary->table.rows[i];
		if (event_type_is_withdrawn(row->type))
			continue;
		if (shown++ > 0 && is_spaced)
			output_end_line(out);
		if (out->json)
			print_json(out, row);
		else if (settings->folded)
			print_folded(out, row);
		else if (settings->latency)
			print_latency(out, row);
		else
			text_printf(out, "%10" PRIu64 "  %s", row->count, row->text);
		output_end_line(out);
	}
}
