/* SPDX-License-Identifier: BSD-2-Clause */
#include "commands/truss/message.h"

#include "commands/truss/table.h"

#include <sys/socket.h>

enum {
	COPY_OF_HEADER,
	COPY_OF_NAME,
	COPY_OF_CONTROL,
	COPY_OF_FIRST_BUFFER
};

static const struct type level = ENUM(IS(SOL_SOCKET));
static const struct type socket_control =
	ENUM(IS(SCM_RIGHTS), IS(SCM_CREDENTIALS), IS(SCM_TIMESTAMP), IS(SCM_TIMESTAMPNS));
static const struct type credentials =
	STRUCT(FIELD(pid, type_int), FIELD(uid, type_uint), FIELD(gid, type_uint));

void print_strings(const struct decoder *decoder, const struct proc_value *value, size_t first)
{
	text_char(decoder->out, '[');
	for (size_t i = first; i < value->data_count; i++) {
		print_separator(decoder, i - first);
		print_quoted(decoder, value->data[i]);
	}
	print_list_end(decoder, value->data_count - first, value->list_end);
}

static void print_control_data(const struct decoder *decoder, int level_number, int type,
			       const struct proc_data *data)
{
	if (level_number == SOL_SOCKET && type == SCM_RIGHTS)
		print_array(decoder, &type_int, data);
	else if (level_number != SOL_SOCKET || type != SCM_CREDENTIALS ||
		 !print_object(decoder, &credentials, data->bytes, data->size))
		print_quoted(decoder, data);
}

/* A struct cmsghdr has a length, a level and a type, and is aligned as a pointer is. */
static void print_control(const struct decoder *decoder, const struct proc_data *control)
{
	size_t word = decoder->model->pointer_size;
	size_t head = word + 2 * sizeof(int);
	size_t shown = 0;
	size_t at = 0;

	text_char(decoder->out, '[');
	while (at + head <= control->size) {
		const unsigned char *bytes = control->bytes + at;
		uint64_t length = load_number(bytes, word);
		if (length < head || length > control->size - at)
			break;
		int level_number = (int)load_number(bytes + word, sizeof(int));
		int type = (int)load_number(bytes + word + sizeof(int), sizeof(int));

		print_separator(decoder, shown++);
		text_char(decoder->out, '{');
		print_number(decoder, &level, (uint32_t)level_number);
		text_literal(decoder->out, ", ");
		print_number(decoder, level_number == SOL_SOCKET ? &socket_control : &type_int,
			     (uint32_t)type);
		text_literal(decoder->out, ", ");
		print_control_data(
			decoder, level_number, type,
			&(struct proc_data){ .bytes = bytes + head, .size = length - head });
		text_char(decoder->out, '}');
		at += (length + word - 1) / word * word;
	}
	bool has_more = at + head <= control->size && control->end == PROC_DATA_WHOLE;
	print_list_end(decoder, shown, has_more ? PROC_DATA_CUT : control->end);
}

static bool is_absent(const struct proc_data *data)
{
	return data->size == 0 && data->end == PROC_DATA_WHOLE;
}

/* Each member of a struct msghdr takes as much room as a pointer, and the flags are the last. */
static size_t flags_offset(const struct data_model *model)
{
	return 6 * (size_t)model->pointer_size;
}

bool message_is_readable(const struct proc_value *value, const struct data_model *model)
{
	return value->data_count >= COPY_OF_FIRST_BUFFER &&
	       value->data[COPY_OF_HEADER]->size >= flags_offset(model) + sizeof(int);
}

void print_message(const struct decoder *decoder, const struct proc_value *value, bool is_received)
{
	const unsigned char *flags =
		value->data[COPY_OF_HEADER]->bytes + flags_offset(decoder->model);
	const struct proc_data *name = value->data[COPY_OF_NAME];
	const struct proc_data *control = value->data[COPY_OF_CONTROL];

	text_char(decoder->out, '{');
	if (!is_absent(name)) {
		text_literal(decoder->out, "msg_name=");
		if (name->end == PROC_DATA_UNREADABLE ||
		    !print_object(decoder, &type_sockaddr, name->bytes, name->size))
			print_quoted(decoder, name);
		else if (name->end == PROC_DATA_CUT)
			text_literal(decoder->out, "...");
		text_literal(decoder->out, ", ");
	}
	text_literal(decoder->out, "msg_iov=");
	print_strings(decoder, value, COPY_OF_FIRST_BUFFER);
	if (!is_absent(control)) {
		text_literal(decoder->out, ", msg_control=");
		print_control(decoder, control);
	}
	if (is_received) {
		text_literal(decoder->out, ", msg_flags=");
		print_number(decoder, &type_message_flags, load_number(flags, sizeof(int)));
	}
	text_char(decoder->out, '}');
}
