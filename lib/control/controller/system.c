/* SPDX-License-Identifier: BSD-2-Clause */
#include "control/controller/system.h"

#include <sys/mman.h>
#include <sys/socket.h>
#include <time.h>

#include "control/protocol.h"

void *block_create(size_t size)
{
	long addr =
		SYS(mmap, NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	return addr >= 0 ? (void *)addr : NULL;
}

void block_destroy(void *block, size_t size)
{
	if (block != NULL)
		SYS(munmap, block, size);
}

void *block_grow(void *block, size_t *capacity, size_t item_size)
{
	size_t doubled = MAX(2 * *capacity, 16);
	void *grown = block_create(doubled * item_size);
	if (grown == NULL)
		return NULL;
	freestanding_copy(grown, block, *capacity * item_size);
	block_destroy(block, *capacity * item_size);
	*capacity = doubled;
	return grown;
}

uint64_t clock_ns(void)
{
	struct timespec now = { 0 };
	SYS(clock_gettime, CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

uint64_t clock_ms(void)
{
	return clock_ns() / 1000000;
}

int poll_fds(struct pollfd *fds, size_t count, int timeout_ms)
{
	struct timespec timeout = { timeout_ms / 1000, timeout_ms % 1000 * 1000000L };
	return (int)SYS(ppoll, fds, count, &timeout);
}

/* No socket ever holds more than a few messages, and the main loop notices a closed one. */
void send_message(int socket, const void *message, size_t size)
{
	SYS(sendto, socket, message, size, MSG_NOSIGNAL, NULL, 0);
}

int send_descriptors(int socket, const void *message, size_t size, const void *fds, size_t count)
{
	union descriptor_space space = { .bytes = "" };
	struct iovec data = { (void *)(uintptr_t)message, size };
	struct msghdr header = { .msg_iov = &data,
				 .msg_iovlen = 1,
				 .msg_control = &space,
				 .msg_controllen = CMSG_SPACE(count * sizeof(int)) };
	struct cmsghdr *rights = header.msg_control;
	rights->cmsg_len = CMSG_LEN(count * sizeof(int));
	rights->cmsg_level = SOL_SOCKET;
	rights->cmsg_type = SCM_RIGHTS;
	freestanding_copy(CMSG_DATA(rights), fds, count * sizeof(int));
	long sent = SYS(sendmsg, socket, &header, MSG_NOSIGNAL);
	return (int)MIN(sent, 0);
}
