/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Splits the text from a descriptor into words. It may be UTF-8 or UTF-16, with any line ends and
 * any kind of space. The visitor is told before each read, which may block, so that it can first
 * flush its answers to a program that is waiting for them.
 */
#ifndef TOOLS_COMMON_WORDS_H
#define TOOLS_COMMON_WORDS_H

#include <stddef.h>

/* A longer word is cut to this length, and "..." is appended. */
#define MAX_WORD 400

/* Each callback returns 0 to continue, and anything else to stop. */
struct word_visitor {
	int (*word)(void *arg, const char *word, size_t line);
	int (*before_read)(void *arg);
	void *arg;
};

/* Returns 0 at the end or when the visitor stops, and -1 with errno if a read fails. */
int words_read(int fd, const struct word_visitor *visitor);

#endif
