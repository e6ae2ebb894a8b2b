/* SPDX-License-Identifier: BSD-2-Clause */
/* What a compiler's suffix says of a function. */
#ifndef OBJECT_CLONE_SUFFIX_H
#define OBJECT_CLONE_SUFFIX_H

#include "object/object.h"

/* Where a name has several suffixes, the last of these decides. */
enum suffix_kind {
	SUFFIX_WHOLE, /* no suffix, or one that only makes the name unique */
	SUFFIX_CLONE, /* f.isra.0: called in place of f */
	SUFFIX_TAIL,  /* f.part.0: called by the first part of f, wherever that was inlined */
	SUFFIX_COLD   /* f.cold: jumped to from within f */
};

/* Also gives the length of the name less its suffixes, unless `stem_length` is NULL. */
enum suffix_kind suffix_kind(const char *name, size_t *stem_length);

/* The role of one of an object's names. Go's main.cold, for one, is a name like any other. */
int suffix_kind_in(struct object_file *object, const char *name, enum suffix_kind *role);

#endif
