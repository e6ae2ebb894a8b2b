/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Splits text from a descriptor into words, however it was saved: UTF-8 or UTF-16, with any line
 * ends and any kind of space. It tells the caller before it waits, so that a co-process can answer.
 */
#ifndef TOOLS_COMMON_WORDS_H
#define TOOLS_COMMON_WORDS_H

#include <stddef.h>

/* A longer word comes cut to this length, and ends in "...". */
#define MAX_WORD 400

/* Either returns 0 to go on. */
struct word_visitor {
	int (*word)(void *arg, const char *word, size_t line);
	int (*before_read)(void *arg);
	void *arg;
};

/* Returns 0 at the end or when the visitor stops, and -1 with errno if a read fails. */
int words_read(int fd, const struct word_visitor *visitor);

#endif
