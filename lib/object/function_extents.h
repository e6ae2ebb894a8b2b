/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The extents of functions, named or not, from an object's unwind data. The index of that data is a
 * lazy part of the object, so a warm lookup makes no system call and takes no lock.
 */
#ifndef OBJECT_FUNCTION_EXTENTS_H
#define OBJECT_FUNCTION_EXTENTS_H

#include "object/object.h"
#include "unwind/cfi_index.h"

/* Gives the index of the object's FDEs, which the object owns. */
int object_cfi_index(struct object_file *object, struct cfi_index **index);

/* cfi_index_find() in that index. */
int frames_match_at(struct object_file *object, uint64_t vaddr, struct cfi_match *match);

/*
 * Fails with -ENOENT, and no error message, if no FDE covers `vaddr`. A function's .cold part
 * counts as a function of its own.
 */
int frames_function_at(struct object_file *object, uint64_t vaddr, uint64_t *start_vaddr,
		       uint64_t *size);

#endif
