/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Small reads of an object's code. Each read of a pinned file takes two system calls, and a profile
 * meets a new address in nearly every sample. So once there have been many, the chunks of code that
 * they touch are kept. Any thread may call.
 */
#ifndef OBJECT_CODE_CACHE_H
#define OBJECT_CODE_CACHE_H

#include "object/object.h"

/* image_read_vaddr() on the object's file. */
int object_read_code(struct object_file *object, uint64_t vaddr, void *buffer, size_t size);

#endif
