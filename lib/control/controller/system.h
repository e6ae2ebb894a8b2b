/* SPDX-License-Identifier: BSD-2-Clause */
/* The little that the controller would otherwise ask of the C library. */
#ifndef CONTROL_CONTROLLER_SYSTEM_H
#define CONTROL_CONTROLLER_SYSTEM_H

#include <errno.h>
#include <poll.h>
#include <sys/ptrace.h>

#include "arch/freestanding.h"

#define PTRACE(request, tid, addr, data) SYS(ptrace, PTRACE_##request, tid, addr, data)

/* Memory comes straight from mmap(). Returns it zeroed, or NULL. */
void *block_create(size_t size);
void block_destroy(void *block, size_t size);

/* Doubles an array's capacity. On failure it returns NULL, and the old array stays valid. */
void *block_grow(void *block, size_t *capacity, size_t item_size);

/* The monotonic clock, in milliseconds. */
uint64_t clock_ms(void);

int poll_fds(struct pollfd *fds, size_t count, int timeout_ms);
void send_message(int socket, const void *message, size_t size);

#endif
