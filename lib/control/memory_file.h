/* SPDX-License-Identifier: BSD-2-Clause */
/* Making a memfd, for memory that host and controller share. Both run this, without libc. */
#ifndef CONTROL_MEMORY_FILE_H
#define CONTROL_MEMORY_FILE_H

/* Returns its descriptor, or a negative errno. */
int memory_file_create(const char *name);

#endif
