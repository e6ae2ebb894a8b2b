/* SPDX-License-Identifier: BSD-2-Clause */
/* Opening what a user gave as a core, and telling them what to do if it is something else. */
#ifndef TARGET_CORE_FORMAT_H
#define TARGET_CORE_FORMAT_H

#include <gelf.h>
#include <sys/stat.h>

/* Returns a descriptor of a regular file, or a negative errno. It never blocks on a pipe. */
int core_format_open(const char *path, struct stat *status);

/* Reads the ELF header, widened to 64 bits. Fails with -ENOEXEC unless it is a core's. */
int core_format_read_header(int fd, const char *path, GElf_Ehdr *header);

#endif
