/* SPDX-License-Identifier: BSD-2-Clause */
/* The files of a file target, while they are gathered. The first is the program. */
#ifndef TARGET_FILE_FILE_LIST_H
#define TARGET_FILE_FILE_LIST_H

#include "target/target.h"

/* All zeroes is empty. */
struct file_list {
	VECTOR(struct listed_file) all; /* holds each object */
	struct arena strings;
};

/* Copies the strings, and takes its own hold on the object. */
int file_list_add(struct file_list *list, struct listed_file file);
void file_list_deinit(struct file_list *list);

/* Makes a target that takes over the list, and leaves it empty. `sysroot` may be NULL. */
int file_list_into_target(struct file_list *list, const char *sysroot, struct target **target);

#endif
