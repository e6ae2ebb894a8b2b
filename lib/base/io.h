/* SPDX-License-Identifier: BSD-2-Clause */
/* Reading files through descriptors, with retries after EINTR and short reads. */
#ifndef BASE_IO_H
#define BASE_IO_H

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/*
 * Reads until it has `size` bytes, the file ends or a read fails. Returns the number of bytes read,
 * or -errno if the first read fails.
 */
ssize_t io_read_at(int fd, void *buffer, size_t size, uint64_t offset);

/* Reads the rest of a file into a terminated heap string. -EFBIG beyond `limit` bytes. */
int io_read_all(int fd, size_t limit, char **text, size_t *size);

/* Opens for reading, without blocking, the file of an O_PATH descriptor. Returns as open(). */
int io_reopen(int path_fd);

#endif
