/* SPDX-License-Identifier: BSD-2-Clause */
/* The files of a target that lists them itself. The first is the program, or the kernel. */
#ifndef TARGET_FILE_LIST_H
#define TARGET_FILE_LIST_H

#include "target/snapshot.h"

/* All zeroes is empty. */
struct file_list {
	VECTOR(struct listed_file) all; /* holds each object */
	struct arena strings;
};

/* Copies the strings, and takes its own hold on the object. */
int file_list_add(struct file_list *list, struct listed_file file);
void file_list_deinit(struct file_list *list);

/* Fills empty mappings with the segments that have addresses, but for one that overlaps another. */
int file_list_map(const struct file_list *list, struct mappings *mappings);

#endif
