/* SPDX-License-Identifier: BSD-2-Clause */
/* An event's arguments: which of them the option -a asks for, and printing each by its type. */
#ifndef TOOLS_COMMANDS_TRACE_VALUES_H
#define TOOLS_COMMANDS_TRACE_VALUES_H

#include "common/output.h"

struct value_choice {
	size_t count; /* of `types`, or else of the arguments of a call that are shown in hex */
	bool has_types;
	bool is_auto;
	enum proc_value_type types[PROC_MAX_VALUES];
};

/* Parses COUNT, TYPES or `auto`, or exits. */
struct value_choice value_choice_parse(const char *text);

static inline bool value_choice_decodes(const struct value_choice *choice)
{
	return choice->has_types || choice->is_auto;
}

/* Whether the value is an integer or an address, and could be read. */
bool value_has_bits(const struct proc_value *value);

/* Prints a name such as libc.so.6`environ+0x8 as text, or as a JSON string. It must have one. */
void value_print_name(struct output *out, const char *key, const struct proc_location *location);

/* Prints text, or an element of a JSON array. `handle` names a pointer. */
void value_print(struct output *out, struct proc_handle *handle, const struct proc_value *value);

#endif
