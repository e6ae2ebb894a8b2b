/* SPDX-License-Identifier: BSD-2-Clause */
/* The values of a client's record, which point into raw records. */
#ifndef TRACE_VALUES_H
#define TRACE_VALUES_H

#include "control/plan.h"
#include "control/raw_record.h"
#include "probe/arguments.h"

/* What an argument of a probe is, and which value of a raw record has it. */
struct value_source {
	const char *name;
	enum proc_value_type type;
	uint8_t type_size;
	uint8_t operand_size;
	uint8_t fetch; /* or NO_FETCH */
};

/* A message has three copies before its list. */
#define MAX_DATA (PROC_MAX_ARGS * (PROC_MAX_COPY_LIST + 3))

/* Room for the values of one record at a time. */
struct value_buffer {
	struct proc_value values[PROC_MAX_VALUES];
	const struct proc_value *value_pointers[PROC_MAX_VALUES];
	struct proc_data data[MAX_DATA];
	const struct proc_data *data_pointers[MAX_DATA];
	size_t data_count;
	struct proc_value result;
};

void value_buffer_init(struct value_buffer *buffer);

static inline const struct raw_item *raw_item_or_end(const struct raw_record *raw, const void *at)
{
	return (const char *)at < (const char *)raw + raw->size ? at : NULL;
}

#define FOR_EACH_ITEM(item, raw)                                                                   \
	for (const struct raw_item *(item) =                                                       \
		     raw_item_or_end(raw, &(raw)->values[(raw)->value_count]);                     \
	     (item) != NULL;                                                                       \
	     (item) = raw_item_or_end(raw, (const char *)(item) + raw_item_span((item)->size)))

/* Returns the first item from that source, or NULL. */
const struct raw_item *raw_find_item(const struct raw_record *raw, unsigned source);

static inline bool raw_has_value(const struct raw_record *raw, size_t index)
{
	return index < raw->value_count && (raw->unknown >> index & 1) == 0;
}

/* These two fill the buffer, and make the record point to it. `exit` may be NULL. */
void values_of_site(struct value_buffer *buffer, const struct value_source *sources, size_t count,
		    const struct raw_record *raw, struct proc_record *record);
void values_of_syscall(struct value_buffer *buffer, const struct syscall_plan *plan,
		       const struct raw_record *entry, const struct raw_record *exit,
		       bool as_at_entry, struct proc_record *record);

/* Gives a return its result. `bits` are those of the integer register. */
void values_of_result(struct value_buffer *buffer, const struct result_type *type, uint64_t bits,
		      struct proc_record *record);

#endif
