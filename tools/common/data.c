/* SPDX-License-Identifier: BSD-2-Clause */
#include "common/data.h"

#include "common/escape.h"

static const char *const endings[] = {
	[PROC_DATA_WHOLE] = "",
	[PROC_DATA_CUT] = "...",
	[PROC_DATA_UNREADABLE] = "<unreadable>",
};

static bool is_bad_pointer(const struct proc_data *data)
{
	return data->size == 0 && data->end == PROC_DATA_UNREADABLE;
}

void text_data(struct output *out, const struct proc_data *data)
{
	if (is_bad_pointer(data)) {
		text_hex(out, data->addr);
	} else {
		text_char(out, '"');
		escape_c_bytes(out->stream, data->bytes, data->size);
		text_char(out, '"');
	}
	text_literal(out, endings[data->end]);
}

void json_data(struct output *out, const char *key, const struct proc_data *data)
{
	json_key(out, key);
	text_char(out, '"');
	if (is_bad_pointer(data))
		text_hex(out, data->addr);
	else
		escape_json_bytes(out->stream, data->bytes, data->size);
	text_literal(out, endings[data->end]);
	text_char(out, '"');
}
