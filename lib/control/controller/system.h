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

/* The monotonic clock. */
uint64_t clock_ns(void);
uint64_t clock_ms(void);

/* For times at which something is due, where 0 is never. */
static inline bool is_due(uint64_t due_ms, uint64_t now)
{
	return due_ms != 0 && due_ms <= now;
}

static inline uint64_t sooner(uint64_t a, uint64_t b)
{
	return a != 0 && (b == 0 || a < b) ? a : b;
}

int poll_fds(struct pollfd *fds, size_t count, int timeout_ms);
void send_message(int socket, const void *message, size_t size);

/* The same with copies of `count` descriptors. Returns 0 or a negative errno. */
int send_descriptors(int socket, const void *message, size_t size, const void *fds, size_t count);

#endif
