/* SPDX-License-Identifier: BSD-2-Clause */
#include "commands/trace/event.h"

static bool is_syscall(const struct event *event)
{
	return event->type->probe == NULL;
}

static size_t count_values(const struct event *event)
{
	const struct value_choice *choice = &event->settings->values;
	size_t count = event->record->value_count;
	if (event->type == NULL || event->type->kind == PROC_PROBE_RETURN)
		return 0;
	bool is_counted = is_syscall(event) ||
			  (event->type->kind != PROC_PROBE_USDT && !value_choice_decodes(choice));
	return is_counted && choice->count < count ? choice->count : count;
}

/* The library gives a system call's arguments no types. */
static struct proc_value value_at(const struct event *event, size_t index)
{
	const struct value_choice *choice = &event->settings->values;
	struct proc_value value = *event->record->values[index];
	if (is_syscall(event) && choice->has_types)
		value.type = choice->types[index];
	return value;
}

static void name_data(struct event *event)
{
	const struct proc_value *first = event->record->values[0];
	const struct proc_addr addr = { .addr = first->bits };
	struct proc_location at;
	if (value_has_bits(first) &&
	    proc_symbolize(event->record->handle, &addr, 1, &at, sizeof(at)) == 0 &&
	    at.type == STT_OBJECT)
		event->data = at;
}

static struct frame_printer frame_printer_for(const struct event *event, struct output *out)
{
	struct frame_printer printer = event->settings->frames;
	printer.out = out;
	printer.handle = event->record->handle;
	printer.folds_recursion = event->record->kind == PROC_RECORD_CRASH;
	return printer;
}

void event_init(struct event *event, const struct settings *settings,
		const struct proc_record *record, struct event_type *type)
{
	*event = (struct event){ .settings = settings, .record = record, .type = type };
	event->value_count = count_values(event);
	if (event->value_count > 0)
		name_data(event);
	if (record->frame_count == 0)
		return;

	const struct frame_printer printer = frame_printer_for(event, NULL);
	event->locations = frame_locate(&printer, record->frames, record->frame_count);
	event->depth = event->locations != NULL ? record->frame_count : 0;
}

void event_deinit(struct event *event)
{
	free(event->locations);
}

static void print_values_text(const struct event *event, struct output *out)
{
	enum proc_probe_kind kind = event->type->kind;
	if (kind == PROC_PROBE_INLINE)
		text_literal(out, " (inlined)");
	if (kind != PROC_PROBE_ENTRY && kind != PROC_PROBE_USDT)
		return;

	bool decodes = value_choice_decodes(&event->settings->values);
	text_literal(out, " (");
	for (size_t i = 0; i < event->value_count; i++) {
		const struct proc_value value = value_at(event, i);
		if (i > 0)
			text_literal(out, ", ");
		if (value.name != NULL) {
			text_name(out, value.name);
			text_char(out, '=');
		}
		if (i == 0 && !decodes && event->data.name != NULL)
			event_print_data(event, out);
		else
			value_print(out, event->record->handle, &value);
	}
	text_char(out, ')');
}

static void print_values_json(const struct event *event, struct output *out)
{
	json_begin_array(out, "values");
	for (size_t i = 0; i < event->value_count; i++) {
		const struct proc_value value = value_at(event, i);
		value_print(out, event->record->handle, &value);
	}
	json_end_array(out);
	if (!event->settings->values.is_auto)
		return;

	json_begin_array(out, "names");
	for (size_t i = 0; i < event->value_count; i++)
		json_string(out, NULL, event->record->values[i]->name);
	json_end_array(out);
}

void event_print_values(const struct event *event, struct output *out)
{
	if (out->json)
		print_values_json(event, out);
	else
		print_values_text(event, out);
}

void event_print_bits(const struct event *event, struct output *out)
{
	json_begin_array(out, "args");
	for (size_t i = 0; i < event->value_count; i++) {
		const struct proc_value *value = event->record->values[i];
		if (value_has_bits(value))
			json_hex(out, NULL, value->bits);
		else
			json_null(out, NULL);
	}
	json_end_array(out);
}

void event_print_data(const struct event *event, struct output *out)
{
	if (event->data.name != NULL)
		value_print_name(out, "data", &event->data);
	else if (out->json)
		json_null(out, "data");
}

void event_print_stack(const struct event *event, struct output *out)
{
	const struct proc_record *record = event->record;
	const struct frame_printer printer = frame_printer_for(event, out);
	const char *problem = event->depth > 0 ? frame_stack_problem(record->stack_end)
					       : "the stack cannot be read";
	frame_print_stack(&printer, record->frames, event->locations, event->depth, problem);
}
