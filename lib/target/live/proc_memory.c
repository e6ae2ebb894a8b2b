/* SPDX-License-Identifier: BSD-2-Clause */
#include "target/live/proc_memory.h"

#include <fcntl.h>
#include <string.h>
#include <sys/uio.h>

#include "base/cursor.h"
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
static int init_by_tid(struct memory *memory, int folder, pid_t tid)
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
	*memory = (struct memory){ .fd = take_fd(&maps), .tid = tid };
	return 0;
}

int memory_init(struct memory *memory, int folder, pid_t tid)
{
	*memory = (struct memory){ .fd = openat(folder, "mem", O_RDONLY | O_CLOEXEC) };
	if (memory->fd < 0 && errno == EACCES)
		return init_by_tid(memory, folder, tid);
	return memory->fd >= 0 ? 0 : fail_errno("cannot open the memory of process %d", tid);
}

void memory_deinit(struct memory *memory)
{
	cleanup_close(&memory->fd);
	memory->fd = -1;
}

ssize_t memory_read_some(const struct memory *memory, uint64_t addr, void *buffer, size_t size)
{
	if (memory->tid == 0)
		return io_read_at(memory->fd, buffer, size, addr);

	/* An id cannot pass to another thread while ours is there, before and after. */
	if (!is_still_there(memory->fd))
		return 0;
	ssize_t got = read_by_tid(memory->tid, addr, buffer, size);
	if (is_still_there(memory->fd))
		return got;
	memset(buffer, 0, (size_t)MAX(got, 0));
	return 0;
}

bool memory_read(const struct memory *memory, uint64_t addr, void *buffer, size_t size)
{
	return memory->fd >= 0 && memory_read_some(memory, addr, buffer, size) == (ssize_t)size;
}

bool memory_read_words(const struct memory *memory, uint64_t addr, uint64_t *words, size_t count)
{
	uint64_t bytes[8];
	if (!memory_read(memory, addr, bytes, count * memory->word_size))
		return false;

	struct cursor cursor = cursor_native(bytes, count * memory->word_size);
	for (size_t i = 0; i < count; i++)
		words[i] = cursor_uint(&cursor, memory->word_size);
	return true;
}

void memory_read_string(const struct memory *memory, uint64_t addr, char *buffer, size_t size)
{
	for (size_t used = 0; used < size;) {
		ssize_t got =
			memory_read_some(memory, addr + used, buffer + used, MIN(size - used, 256));
		if (got <= 0)
			break;
		if (memchr(buffer + used, '\0', (size_t)got) != NULL)
			return;
		used += (size_t)got;
	}
	buffer[0] = '\0';
}
