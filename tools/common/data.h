/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Prints a copy of the target's memory as a string, and says how it ends:
 *
 *	"one\n"			whole
 *	"one"...		there is more
 *	"one"<unreadable>	it runs into memory that cannot be read
 *	0x10<unreadable>	a bad pointer
 */
#ifndef TOOLS_COMMON_DATA_H
#define TOOLS_COMMON_DATA_H

#include "common/output.h"

void text_data(struct output *out, const struct proc_data *data);

/* The same as one JSON string, with JSON's escapes and no further quotes: "one...". */
void json_data(struct output *out, const char *key, const struct proc_data *data);

#endif
