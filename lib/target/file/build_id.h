/* SPDX-License-Identifier: BSD-2-Clause */
/* A space with one object, found by its build ID alone, for naming addresses later or elsewhere. */
#ifndef TARGET_FILE_BUILD_ID_H
#define TARGET_FILE_BUILD_ID_H

#include "space/space.h"

/* Fails with -EINVAL if `hex` is no build ID, and -ENOENT if no file of that build is found. */
int space_create_build_id(const char *hex, const struct proc_options *options,
			  struct space **space);

#endif
