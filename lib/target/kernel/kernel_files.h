/* SPDX-License-Identifier: BSD-2-Clause */
/* The small files in which the kernel describes itself. These functions keep no state. */
#ifndef TARGET_KERNEL_KERNEL_FILES_H
#define TARGET_KERNEL_KERNEL_FILES_H

#include "files/root.h"

#define BUILD_ID_TEXT (2 * MAX_BUILD_ID + 1)
#define SETTING_TEXT  80

/* As root_open(), which is for paths that a target names, and so refuses /proc and /sys. */
int kernel_file_open(const struct root *root, const char *path);

/* Reads a whole file into a terminated block for the caller to free. */
int kernel_file_read(const struct root *root, const char *path, char **text, size_t *size);

/* These two write "" if the file does not tell, and fail only for a shortage. */
int kernel_setting(const struct root *root, const char *name, char value[SETTING_TEXT]);
int kernel_build_id(const struct root *root, const char *notes_path, char hex[BUILD_ID_TEXT]);

/* Fails with -EPERM, and says what would make kallsyms show its addresses. */
int kernel_fail_hidden(const struct root *root);

#endif
