/* SPDX-License-Identifier: BSD-2-Clause */
/* Makes an object of generated functions, for the calls that walk symbols or look up a name. */
#ifndef SPACE_GENERATED_FUNCTION_LIST_H
#define SPACE_GENERATED_FUNCTION_LIST_H

#include "object/object.h"
#include "space/generated/code_history.h"

/* All zeroes is empty. */
struct function_list {
	VECTOR(char) text; /* as in a perf map */
};

void function_list_deinit(struct function_list *list);
int function_list_add(struct function_list *list, const struct generated_function *function);

/* The caller releases the object. */
int function_list_to_object(const struct function_list *list, struct object_file **object);

#endif
