/* SPDX-License-Identifier: BSD-2-Clause */
#include "commands/truss/arguments.h"

#include "commands/truss/message.h"
#include "commands/truss/result.h"
#include "common/data.h"

#include <limits.h>

struct argument {
	const struct decoder *decoder;
	const struct proc_record *record;
	const struct param *param;
	size_t index; /* of its first register */
};

static const struct proc_value *value_at(const struct argument *arg, size_t index)
{
	static const struct proc_value unknown;
	return index < arg->record->value_count ? arg->record->values[index] : &unknown;
}

static uint64_t smaller(uint64_t a, uint64_t b)
{
	return a < b ? a : b;
}

static uint64_t number_of(const struct argument *arg)
{
	uint64_t first = value_at(arg, arg->index)->bits;
	if (param_width(arg->param, arg->decoder->model) == 1)
		return first;

	uint64_t second = value_at(arg, arg->index + 1)->bits;
	if (arg->param->kind == PARAM_HIGH_LOW)
		return first << 32 | second;
	return arg->decoder->model->long_size == sizeof(first) ? first : second << 32 | first;
}

static const struct variant *variant_of(const struct argument *arg)
{
	const struct variants *variants = arg->param->variants;
	if (variants == NULL)
		return NULL;
	uint64_t value = number_of(arg) & variants->mask;
	for (const struct variant *variant = variants->list; variant->params != NULL; variant++)
		if (variant->value == value)
			return variant;
	return NULL;
}

/* Memory that the kernel was to fill says nothing unless it has done so. */
static bool has_contents(const struct argument *arg)
{
	switch (arg->param->direction) {
	case DIRECTION_OUT:
		return result_is_success(arg->record);
	case DIRECTION_OUT_IF_ANY:
		return result_is_success(arg->record) && arg->record->result != 0;
	default:
		return true;
	}
}

static uint64_t count_of(const struct argument *arg)
{
	return (uint32_t)value_at(arg, arg->param->count_arg)->bits;
}

/*
 * A result may exceed the room that the caller gave: getxattr() and getgroups() then tell how much
 * they need, and recvfrom() how long a datagram was.
 */
static void fit_to_room(const struct argument *arg, struct proc_data *data)
{
	uint64_t room = value_at(arg, arg->param->count_arg)->bits;
	if (arg->param->kind == PARAM_ARRAY)
		room = count_of(arg) * type_size(arg->param->type, arg->decoder->model);
	if (data->size >= room)
		*data = (struct proc_data){ data->addr, data->bytes, room, PROC_DATA_WHOLE };
}

/* Picks the copy to show: the exit's, if the kernel writes there. Returns false if there is none.
 */
static bool find_copy(const struct argument *arg, struct proc_data *data)
{
	const struct proc_value *value = value_at(arg, arg->index);
	const struct param *param = arg->param;
	if (value->data_count == 0 || !has_contents(arg))
		return false;

	*data = *value->data[param->direction == DIRECTION_IN ? 0 : value->data_count - 1];
	bool is_counted = param->kind == PARAM_BUFFER || param->kind == PARAM_LINK ||
			  param->kind == PARAM_ARRAY;
	if (is_counted && param->direction == DIRECTION_OUT)
		fit_to_room(arg, data);
	return true;
}

static void print_fd_set(const struct argument *arg, const struct proc_data *data)
{
	uint64_t count = count_of(arg) <= INT_MAX ? count_of(arg) : 0;
	uint64_t known = smaller(count, data->size * CHAR_BIT);
	print_bits(arg->decoder, data->bytes, known, known < count ? data->end : PROC_DATA_WHOLE);
}

/* The length says at the entry how much room there is, and at the exit how much was needed. */
static void fit_to_length(const struct argument *arg, struct proc_data *data)
{
	const struct proc_value *length = value_at(arg, arg->param->count_arg);
	if (length->data_count != 2 || length->data[0]->size < sizeof(int) ||
	    length->data[1]->size < sizeof(int)) {
		*data = (struct proc_data){ .end = PROC_DATA_WHOLE };
		return;
	}
	uint64_t room = load_number(length->data[0]->bytes, sizeof(int));
	uint64_t needed = load_number(length->data[1]->bytes, sizeof(int));
	data->size = smaller(data->size, smaller(room, needed));
	data->end = data->size < needed ? PROC_DATA_CUT : PROC_DATA_WHOLE;
}

static bool print_sized(const struct argument *arg, struct proc_data *data)
{
	if (arg->param->direction == DIRECTION_OUT)
		fit_to_length(arg, data);
	if (data->size == 0 || data->end == PROC_DATA_UNREADABLE ||
	    !print_object(arg->decoder, arg->param->type, data->bytes, data->size))
		return false;
	if (data->end == PROC_DATA_CUT)
		text_literal(arg->decoder->out, "...");
	return true;
}

/* Returns false, having printed nothing, if the copy does not hold enough. */
static bool print_copy(const struct argument *arg, struct proc_data *data)
{
	const struct type *type = arg->param->type;
	if (type != NULL && type->before_success != NULL && !result_is_success(arg->record))
		type = type->before_success;
	if (data->size == 0 && data->end == PROC_DATA_UNREADABLE && arg->param->kind != PARAM_SIZED)
		return false;

	switch (arg->param->kind) {
	case PARAM_OBJECT:
		return print_object(arg->decoder, type, data->bytes, data->size);
	case PARAM_ARRAY:
		print_array(arg->decoder, type, data);
		return true;
	case PARAM_FD_SET:
		print_fd_set(arg, data);
		return true;
	default:
		return print_sized(arg, data);
	}
}

static void print_address(const struct argument *arg, bool is_unreadable)
{
	print_number(arg->decoder, &type_address, number_of(arg));
	if (is_unreadable)
		text_literal(arg->decoder->out, "<unreadable>");
}

static bool list_is_readable(const struct argument *arg, const struct proc_value *value)
{
	if (arg->param->kind == PARAM_MESSAGE || arg->param->kind == PARAM_MESSAGES)
		return message_is_readable(value, arg->decoder->model);
	return value->data_count > 0 || value->list_end != PROC_DATA_UNREADABLE;
}

static void print_first_message(const struct argument *arg, const struct proc_value *value)
{
	text_char(arg->decoder->out, '[');
	if (count_of(arg) > 0)
		print_message(arg->decoder, value, false);
	print_list_end(arg->decoder, 1, count_of(arg) > 1 ? PROC_DATA_CUT : PROC_DATA_WHOLE);
}

static void print_list(const struct argument *arg)
{
	const struct proc_value *value = value_at(arg, arg->index);
	if (value->bits == 0 || !has_contents(arg))
		print_address(arg, false);
	else if (!list_is_readable(arg, value))
		print_address(arg, true);
	else if (arg->param->kind == PARAM_MESSAGE)
		print_message(arg->decoder, value, arg->param->direction == DIRECTION_OUT);
	else if (arg->param->kind == PARAM_MESSAGES)
		print_first_message(arg, value);
	else
		print_strings(arg->decoder, value, 0);
}

/* Prints anything but the contents of a string. */
static void print_decoded(const struct argument *arg, const struct variant *variant)
{
	struct proc_data data;
	switch (arg->param->kind) {
	case PARAM_NUMBER:
	case PARAM_LOW_HIGH:
	case PARAM_HIGH_LOW:
		if (variant != NULL && variant->name != NULL)
			text_literal(arg->decoder->out, variant->name);
		else
			print_number(arg->decoder, arg->param->type, number_of(arg));
		break;
	case PARAM_STRINGS:
	case PARAM_IOVECS:
	case PARAM_MESSAGE:
	case PARAM_MESSAGES:
		print_list(arg);
		break;
	default:
		if (!find_copy(arg, &data))
			print_address(arg, false);
		else if (!print_copy(arg, &data))
			print_address(arg, data.end == PROC_DATA_UNREADABLE);
	}
}

static void print_argument(const struct argument *arg, const struct variant *variant)
{
	struct output *out = arg->decoder->out;
	enum param_kind kind = arg->param->kind;
	struct proc_data data;
	if ((kind == PARAM_STRING || kind == PARAM_BUFFER || kind == PARAM_LINK) &&
	    find_copy(arg, &data)) {
		if (out->json)
			json_data(out, NULL, &data);
		else
			text_data(out, &data);
		return;
	}

	if (out->json)
		json_begin_string(out, NULL);
	if (value_at(arg, arg->index)->known)
		print_decoded(arg, variant);
	else
		text_char(out, '?');
	if (out->json)
		json_end_string(out);
}

const struct type *print_arguments(const struct decoder *decoder, const struct row *row,
				   const struct proc_record *record)
{
	const struct type *result = row->result;
	struct argument arg = { decoder, record, row->params, 0 };
	while (arg.param->kind != PARAM_END) {
		const struct variant *variant = variant_of(&arg);
		if (!decoder->out->json)
			print_separator(decoder, arg.index);
		print_argument(&arg, variant);

		arg.index += param_width(arg.param, decoder->model);
		arg.param = variant != NULL ? variant->params : arg.param + 1;
		if (variant != NULL && variant->result != NULL)
			result = variant->result;
	}
	return result != NULL ? result : &type_long;
}
