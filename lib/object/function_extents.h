/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The extents of functions, named or not, from an object's unwind data. They are a facet: copied on
 * first need and kept by the object, so a warm lookup makes no system call and takes no lock.
 */
#ifndef OBJECT_FUNCTION_EXTENTS_H
#define OBJECT_FUNCTION_EXTENTS_H

#include "object/object.h"

/* Gives -ENOENT, with no sentence, if no FDE covers `vaddr`. A .cold part is its own function. */
int frames_function_at(struct object_file *object, uint64_t vaddr, uint64_t *start_vaddr,
		       uint64_t *size);

#endif
