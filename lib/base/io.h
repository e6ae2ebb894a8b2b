/* SPDX-License-Identifier: BSD-2-Clause */
/* Reading files. */
#ifndef BASE_IO_H
#define BASE_IO_H

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* Reads until `size` bytes, the end, or an error. Returns the count, or -errno if that is 0. */
ssize_t io_read_at(int fd, void *buffer, size_t size, uint64_t offset);

/* Reads all that is left, which may be `limit` bytes at most, into a terminated heap string. */
int io_read_all(int fd, size_t limit, char **text, size_t *size);

/* Opens for reading, without blocking, the file of an O_PATH descriptor. Returns as open(). */
int io_reopen(int path_fd);

#endif
