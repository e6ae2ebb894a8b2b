/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The strings that clients were given for generated code. They outlast the lines and records that
 * they came from, and equal ones are kept once. All zeroes is empty. Its owner locks.
 */
#ifndef SPACE_GENERATED_LENT_NAMES_H
#define SPACE_GENERATED_LENT_NAMES_H

#include <stddef.h>

struct lent_name {
	const char *raw;
	size_t length;
	char *demangled; /* `raw` if it is not mangled */
};

struct lent_names {
	void *tree; /* for tsearch() */
};

void lent_names_clear(struct lent_names *names);

/* `text` need not be terminated. */
int lent_names_add(struct lent_names *names, const char *text, size_t length,
		   const struct lent_name **name);

#endif
