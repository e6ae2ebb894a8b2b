/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Compilers split and specialize functions, and name the results with suffixes such as .cold and
 * .isra.0. This tells from a name which kind of function it is.
 */
#ifndef OBJECT_CLONE_SUFFIX_H
#define OBJECT_CLONE_SUFFIX_H

#include "object/object.h"

/* If a name has several suffixes, the kind that is latest in this list decides. */
enum suffix_kind {
	SUFFIX_WHOLE, /* no suffix, or one that only makes the name unique */
	SUFFIX_CLONE, /* f.isra.0: called in place of f */
	SUFFIX_TAIL,  /* f.part.0: called by the first part of f, wherever that was inlined */
	SUFFIX_COLD   /* f.cold: jumped to from within f */
};

/* Returns a name's kind. Stores its length without suffixes, unless `stem_length` is NULL. */
enum suffix_kind suffix_kind(const char *name, size_t *stem_length);

/* Like suffix_kind(), but allows for Go, where a name such as main.cold is an ordinary function. */
int suffix_kind_in(struct object_file *object, const char *name, enum suffix_kind *kind);

#endif
