/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * An object's types, as a dictionary of GNU libctf. A dictionary has state that its user changes,
 * so it is not shared as the object is: each handle keeps a list of its own. Any thread may call.
 */
#ifndef OBJECT_TYPE_DICT_H
#define OBJECT_TYPE_DICT_H

#include <libproc.h>

#include "object/object.h"

/* All zeroes is empty. */
struct type_dicts {
	_Atomic(struct type_dict *) first;
};

/* Gives the list's dictionary for an object, and opens it if need be. `path` is for messages. */
int type_dicts_get(struct type_dicts *dicts, struct object_file *object, const char *path,
		   struct ctf_dict **dict);

/* Closes them all. */
void type_dicts_deinit(struct type_dicts *dicts);

#endif
