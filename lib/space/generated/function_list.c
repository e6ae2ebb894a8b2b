/* SPDX-License-Identifier: BSD-2-Clause */
#include "space/generated/function_list.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* Two numbers in hexadecimal, two spaces, a newline and a terminator. */
#define ROOM_BESIDE_NAME (2 * 16 + 4)

void function_list_deinit(struct function_list *list)
{
	free(list->text.items);
}

int function_list_add(struct function_list *list, const struct generated_function *function)
{
	size_t room = strlen(function->name) + ROOM_BESIDE_NAME;
	int error = VECTOR_RESERVE(&list->text, room);
	if (error < 0)
		return error;

	char *line = list->text.items + list->text.count;
	size_t length = (size_t)snprintf(line, room, "%" PRIx64 " %" PRIx64 " %s", function->start,
					 function->size, function->name);
	for (char *newline = line; (newline = strchr(newline, '\n')) != NULL;)
		*newline = ' ';
	line[length] = '\n';
	list->text.count += length + 1;
	return 0;
}

int function_list_to_object(const struct function_list *list, struct object_file **object)
{
	return object_from_perf_map(list->text.items ?: "", list->text.count, object);
}
