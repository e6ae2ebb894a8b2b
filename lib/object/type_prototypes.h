/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The prototypes of an object's functions, from its CTF. The linker keeps them only for the
 * functions in .dynsym. They are a lazy part, which any thread may use without a lock.
 */
#ifndef OBJECT_TYPE_PROTOTYPES_H
#define OBJECT_TYPE_PROTOTYPES_H

#include "arch/prototype.h"
#include "object/object.h"

/* Returns -ENOENT, with no error message, unless a function with a prototype starts at `vaddr`. */
int type_prototype_at(struct object_file *object, uint64_t vaddr, struct prototype *prototype);

#endif
