/* SPDX-License-Identifier: BSD-2-Clause */
/* The target of a list of files, once they are gathered. */
#ifndef TARGET_FILE_FILE_TARGET_H
#define TARGET_FILE_FILE_TARGET_H

#include "target/file_list.h"
#include "target/target.h"

/* Makes a target that takes over the list, and leaves it empty. `sysroot` may be NULL. */
int file_list_into_target(struct file_list *list, const char *sysroot, struct target **target);

#endif
