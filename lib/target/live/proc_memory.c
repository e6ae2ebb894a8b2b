/* SPDX-License-Identifier: BSD-2-Clause */
#include "target/live/proc_memory.h"

#include <fcntl.h>
#include <string.h>
#include <sys/uio.h>

#include "base/error.h"
#include "base/io.h"

static ssize_t read_by_tid(pid_t tid, uint64_t addr, void *buffer, size_t size)
{
	struct iovec ours = { buffer, size };
	struct iovec theirs = { (void *)addr, size };
	ssize_t got = process_vm_readv(tid, &ours, 1, &theirs, 1, 0);
	return got >= 0 ? got : -errno;
}

/* The maps read as empty, or fail, once their thread or its address space is gone. */
static bool is_still_there(int maps)
{
	char first;
	return io_read_at(maps, &first, 1, 0) == 1;
}

/* The kernel checks our permission before it looks at the address. */
static int init_by_tid(struct proc_memory *memory, int folder, pid_t tid)
{
	AUTO_CLOSE int maps = openat(folder, "maps", O_RDONLY | O_CLOEXEC);
	if (maps < 0 && errno != EACCES)
		return fail_errno("cannot read the maps of process %d", tid);

	char byte;
	ssize_t got = maps >= 0 ? read_by_tid(tid, UINTPTR_MAX / 2, &byte, 1) : -EPERM;
	if (got == -ENOMEM)
		return fail_memory();
	if (got != -EFAULT && got != -ESRCH)
		return fail(EPERM, "no permission to read the memory of process %d", tid);
	*memory = (struct proc_memory){ .fd = take_fd(&maps), .tid = tid };
	return 0;
}

int proc_memory_init(struct proc_memory *memory, int folder, pid_t tid)
{
	*memory = (struct proc_memory){ .fd = openat(folder, "mem", O_RDONLY | O_CLOEXEC) };
	if (memory->fd < 0 && errno == EACCES)
		return init_by_tid(memory, folder, tid);
	return memory->fd >= 0 ? 0 : fail_errno("cannot open the memory of process %d", tid);
}

void proc_memory_deinit(struct proc_memory *memory)
{
	cleanup_close(&memory->fd);
	memory->fd = -1;
}

ssize_t proc_memory_read(const struct proc_memory *memory, uint64_t addr, void *buffer, size_t size)
{
	if (memory->tid == 0)
		return io_read_at(memory->fd, buffer, size, addr);

	/*
	 * process_vm_readv() goes by id. If our thread is there before and after, the id was still
	 * its own.
	 */
	if (!is_still_there(memory->fd))
		return 0;
	ssize_t got = read_by_tid(memory->tid, addr, buffer, size);
	if (is_still_there(memory->fd))
		return got;
	memset(buffer, 0, (size_t)MAX(got, 0));
	return 0;
}
