/* SPDX-License-Identifier: BSD-2-Clause */
/* Variables of the target's C library. */
#ifndef SPACE_LIBC_VARIABLE_H
#define SPACE_LIBC_VARIABLE_H

#include "space/space.h"

/*
 * Reads a pointer, from the definition that the base namespace is bound to. Gives -ENOENT, with no
 * message, if there is none.
 */
int libc_variable_read(const struct view *view, const char *name, uint64_t *value);

#endif
