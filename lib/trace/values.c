/* SPDX-License-Identifier: BSD-2-Clause */
#include "trace/values.h"

#include <string.h>

#include "control/copier.h"

void value_buffer_init(struct value_buffer *buffer)
{
	for (size_t i = 0; i < PROC_MAX_VALUES; i++)
		buffer->value_pointers[i] = &buffer->values[i];
	for (size_t i = 0; i < MAX_DATA; i++)
		buffer->data_pointers[i] = &buffer->data[i];
}

const struct raw_item *raw_find_item(const struct raw_record *raw, unsigned source)
{
	FOR_EACH_ITEM(item, raw)
		if (item->source == source)
			return item;
	return NULL;
}

static void begin_values(struct value_buffer *buffer, size_t count, struct proc_record *record)
{
	buffer->data_count = 0;
	record->values = buffer->value_pointers;
	record->value_count = count;
}

/* A value's copies must be added with no other's between. */
static void add_copies(struct value_buffer *buffer, struct proc_value *value,
		       const struct raw_record *raw, unsigned source)
{
	FOR_EACH_ITEM(item, raw) {
		if (item->source != source)
			continue;
		if (item->is_mark || buffer->data_count == MAX_DATA) {
			value->list_end = item->is_mark ? item->end : PROC_DATA_CUT;
			continue;
		}
		if (value->data_count++ == 0)
			value->data = &buffer->data_pointers[buffer->data_count];
		buffer->data[buffer->data_count++] =
			(struct proc_data){ item->addr, item->bytes, item->size, item->end };
	}
}

static double real_of(uint64_t bits, size_t size)
{
	union {
		uint64_t bits;
		double real;
	} wide = { bits };
	union {
		uint32_t bits;
		float real;
	} narrow = { (uint32_t)bits };
	return size == sizeof(float) ? narrow.real : wide.real;
}

void values_of_site(struct value_buffer *buffer, const struct value_source *sources, size_t count,
		    const struct raw_record *raw, struct proc_record *record)
{
	begin_values(buffer, count, record);
	for (size_t i = 0; i < count; i++) {
		const struct value_source *source = &sources[i];
		struct proc_value *value = &buffer->values[i];
		bool known = raw_has_value(raw, source->fetch);
		*value = (struct proc_value){ .name = source->name,
					      .type = source->type,
					      .known = known,
					      .size = source->type_size,
					      .bits = known ? raw->values[source->fetch] : 0 };
		if (source->type == PROC_VALUE_FLOAT)
			value->real = real_of(value->bits, source->operand_size);
		else if (source->type == PROC_VALUE_STRING && known)
			add_copies(buffer, value, raw, source->fetch);
	}
}

/* The kernel reports the whole length of a sender's address, but fills only the room it was given.
 */
static void add_received_message(struct value_buffer *buffer, struct proc_value *value,
				 const struct raw_record *entry, const struct raw_record *exit,
				 unsigned source)
{
	struct proc_data *name = &buffer->data[buffer->data_count + 1];
	add_copies(buffer, value, exit, source);
	if (value->data_count < 2)
		return;

	const struct raw_item *header = raw_find_item(entry, source);
	uint32_t room = 0;
	if (header != NULL && header->end == PROC_DATA_WHOLE)
		memcpy(&room, header->bytes + MESSAGE_NAME_SIZE * (header->size / MESSAGE_WORDS),
		       sizeof(room));
	if (name->size > room)
		*name = (struct proc_data){ name->addr, name->bytes, room, PROC_DATA_CUT };
}

void values_of_syscall(struct value_buffer *buffer, const struct syscall_plan *plan,
		       const struct raw_record *entry, const struct raw_record *exit,
		       bool as_at_entry, struct proc_record *record)
{
	begin_values(buffer, PROC_MAX_ARGS, record);
	for (unsigned i = 0; i < PROC_MAX_ARGS; i++) {
		struct proc_value *value = &buffer->values[i];
		*value = (struct proc_value){ .known = true, .bits = entry->values[i] };
		if (plan->copies[i].kind == PROC_COPY_NONE)
			continue;
		if (plan->copies[i].kind == PROC_COPY_STRING)
			value->type = PROC_VALUE_STRING;

		bool has_later = exit != NULL && raw_find_item(exit, i) != NULL &&
				 (!as_at_entry || plan->copies[i].at_exit == PROC_COPY_AT_ENTRY);
		bool has_both = plan->copies[i].at_exit == PROC_COPY_AT_BOTH;
		if (has_both && plan->copies[i].kind == PROC_COPY_MSGHDR) {
			if (has_later)
				add_received_message(buffer, value, entry, exit, i);
			continue;
		}
		if (!has_later || has_both)
			add_copies(buffer, value, entry, i);
		if (has_later)
			add_copies(buffer, value, exit, i);
	}
}

void values_of_result(struct value_buffer *buffer, const struct result_type *type, uint64_t bits,
		      struct proc_record *record)
{
	record->has_result = type->kind == RESULT_UNTYPED || type->kind == RESULT_IN_REGISTER;
	record->result = record->has_result ? (int64_t)bits : 0;
	if (type->kind == RESULT_UNTYPED || type->kind == RESULT_NONE)
		return;

	const struct operand place = { .size = type->size,
				       .is_signed = type->type == PROC_VALUE_SIGNED };
	buffer->result = (struct proc_value){
		.type = type->type,
		.known = record->has_result,
		.size = type->size,
		.bits = record->has_result ? operand_extend(&place, bits) : 0,
	};
	record->typed_result = &buffer->result;
}
