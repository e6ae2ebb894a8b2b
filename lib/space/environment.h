/* SPDX-License-Identifier: BSD-2-Clause */
/* The environment as the target's C library has it now. */
#ifndef SPACE_ENVIRONMENT_H
#define SPACE_ENVIRONMENT_H

#include "space/space.h"

/* As target_exec_strings(). Fails with -ENOENT if no symbol tells where it is. */
int environment_read(struct view *view, char **text, size_t *size);

#endif
