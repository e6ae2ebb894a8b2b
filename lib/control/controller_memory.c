/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The target's memory and its breakpoints. The target may unmap or rewrite its code at any time,
 * so a saved byte is put back only over a trap.
 */
#include <fcntl.h>

#include "control/controller.h"

#define FIRST_CAPACITY 256

#define FOR_EACH_SLOT(slot, memory)                                                                \
	for (struct breakpoint * (slot) = (memory)->slots;                                         \
	     (slot) != NULL && (slot) != (memory)->slots + (memory)->capacity; (slot)++)

void target_open_memory(struct target_memory *memory, pid_t tid)
{
	if (memory->fd >= 0)
		SYS(close, memory->fd);
	block_destroy(memory->slots, memory->capacity * sizeof(*memory->slots));
	*memory = (struct target_memory){ .fd = proc_file_open(tid, "mem", O_RDWR) };
}

/* Gives the bytes moved, or a negative errno. `fd` may be the error of a failed open. */
static long transfer(long call, int fd, uint64_t addr, const unsigned char *bytes, size_t size)
{
	if (fd < 0)
		return fd;
	long done = bare_syscall(call, fd, (long)bytes, (long)size, (long)addr, 0, 0);
	if (done == 0)
		return -ESRCH;
	return done == -EIO || done == -EINVAL ? -EFAULT : done;
}

static int peek(int fd, uint64_t addr)
{
	unsigned char byte = 0;
	long done = transfer(SYS_pread64, fd, addr, &byte, 1);
	return done < 0 ? (int)done : byte;
}

static int poke(int fd, uint64_t addr, unsigned char byte)
{
	long done = transfer(SYS_pwrite64, fd, addr, &byte, 1);
	return done < 0 ? (int)done : 0;
}

bool target_has_trap(const struct target_memory *memory, uint64_t addr)
{
	return peek(memory->fd, addr) == TRAP_BYTE;
}

/* Returns the slot that has `addr`, or the empty one where it belongs. */
static struct breakpoint *slot_for(const struct target_memory *memory, uint64_t addr)
{
	for (size_t i = (addr * 0x9e3779b97f4a7c15U) >> 32;; i++) {
		struct breakpoint *slot = &memory->slots[i & (memory->capacity - 1)];
		if (slot->addr == addr || slot->addr == 0)
			return slot;
	}
}

struct breakpoint *breakpoint_find(const struct target_memory *memory, uint64_t addr)
{
	if (memory->slots == NULL)
		return NULL;
	struct breakpoint *slot = slot_for(memory, addr);
	return slot->addr != 0 ? slot : NULL;
}

unsigned breakpoint_owners(const struct target_memory *memory, uint64_t addr)
{
	const struct breakpoint *breakpoint = breakpoint_find(memory, addr);
	return breakpoint != NULL ? breakpoint->owners : 0;
}

static int make_room(struct target_memory *memory)
{
	if (memory->used < memory->capacity / 2)
		return 0;

	struct target_memory grown = *memory;
	grown.capacity = MAX(2 * memory->capacity, FIRST_CAPACITY);
	grown.slots = block_create(grown.capacity * sizeof(*grown.slots));
	if (grown.slots == NULL)
		return -ENOMEM;
	FOR_EACH_SLOT(slot, memory)
		if (slot->addr != 0)
			*slot_for(&grown, slot->addr) = *slot;
	block_destroy(memory->slots, memory->capacity * sizeof(*memory->slots));
	*memory = grown;
	return 0;
}

/* Whether a breakpoint still stands in the code in which it was set, given the byte there now. */
static bool is_intact(const struct target_memory *memory, const struct breakpoint *breakpoint,
		      int byte)
{
	return breakpoint->owners != 0 &&
	       byte == (memory->traps_out ? breakpoint->saved : TRAP_BYTE);
}

int breakpoint_set(struct target_memory *memory, uint64_t addr, enum breakpoint_owner owner)
{
	int byte = addr != 0 ? peek(memory->fd, addr) : -EFAULT;
	int error = byte < 0 ? byte : make_room(memory);
	if (error < 0)
		return error;

	struct breakpoint *slot = slot_for(memory, addr);
	if (is_intact(memory, slot, byte)) {
		if ((slot->owners & owner) != 0)
			return -EEXIST;
		slot->owners |= (uint8_t)owner;
		return slot->saved;
	}

	error = poke(memory->fd, addr, memory->traps_out ? (uint8_t)byte : TRAP_BYTE);
	if (error < 0)
		return error;
	memory->used += slot->addr == 0;
	*slot = (struct breakpoint){ addr, (uint8_t)byte, (uint8_t)owner };
	return byte;
}

static void restore(int fd, const struct breakpoint *breakpoint)
{
	if (peek(fd, breakpoint->addr) == TRAP_BYTE)
		poke(fd, breakpoint->addr, breakpoint->saved);
}

int breakpoint_delete(struct target_memory *memory, uint64_t addr, enum breakpoint_owner owner)
{
	struct breakpoint *breakpoint = breakpoint_find(memory, addr);
	if (breakpoint == NULL || (breakpoint->owners & owner) == 0)
		return -ENOENT;
	breakpoint->owners &= (uint8_t)~owner;
	if (breakpoint->owners == 0)
		restore(memory->fd, breakpoint);
	return 0;
}

void breakpoint_expose(const struct target_memory *memory, uint64_t addr, bool exposed)
{
	const struct breakpoint *breakpoint = breakpoint_find(memory, addr);
	if (breakpoint != NULL && breakpoint->owners != 0 && !memory->traps_out)
		poke(memory->fd, addr, exposed ? breakpoint->saved : TRAP_BYTE);
}

void breakpoints_take_out(struct target_memory *memory)
{
	if (memory->traps_out)
		return;
	breakpoints_drop_unmapped(memory);
	FOR_EACH_SLOT(slot, memory)
		if (slot->owners != 0)
			poke(memory->fd, slot->addr, slot->saved);
	memory->traps_out = true;
}

void breakpoints_put_back(struct target_memory *memory)
{
	if (!memory->traps_out)
		return;
	breakpoints_drop_unmapped(memory);
	FOR_EACH_SLOT(slot, memory)
		if (slot->owners != 0)
			poke(memory->fd, slot->addr, TRAP_BYTE);
	memory->traps_out = false;
}

void breakpoints_drop_unmapped(struct target_memory *memory)
{
	FOR_EACH_SLOT(slot, memory)
		if (slot->owners != 0 && !is_intact(memory, slot, peek(memory->fd, slot->addr)))
			slot->owners = 0;
}

void breakpoints_clean_child(const struct target_memory *memory, int child_fd)
{
	/* A breakpoint may have been deleted since the fork; a trap that both have is not ours. */
	FOR_EACH_SLOT(slot, memory)
		if (slot->owners != 0 || (slot->addr != 0 && !target_has_trap(memory, slot->addr)))
			restore(child_fd, slot);
}

long target_read(const struct target_memory *memory, uint64_t addr, unsigned char *bytes,
		 size_t size)
{
	long done = transfer(SYS_pread64, memory->fd, addr, bytes, size);
	for (long i = 0; i < done; i++)
		if (bytes[i] == TRAP_BYTE && breakpoint_owners(memory, addr + (uint64_t)i) != 0)
			bytes[i] = breakpoint_find(memory, addr + (uint64_t)i)->saved;
	return done;
}

/* Returns how many bytes from `addr` on have no breakpoint, up to `size`. */
static size_t clear_run(const struct target_memory *memory, uint64_t addr, size_t size)
{
	size_t run = 0;
	while (run < size && breakpoint_owners(memory, addr + run) == 0)
		run++;
	return run;
}

static long write_under_breakpoint(struct target_memory *memory, uint64_t addr, unsigned char byte)
{
	int error = poke(memory->fd, addr, memory->traps_out ? byte : TRAP_BYTE);
	if (error < 0)
		return error;
	breakpoint_find(memory, addr)->saved = byte;
	return 1;
}

long target_write(struct target_memory *memory, uint64_t addr, const unsigned char *bytes,
		  size_t size)
{
	size_t done = 0;
	while (done < size) {
		size_t run = clear_run(memory, addr + done, size - done);
		long moved =
			run > 0 ? transfer(SYS_pwrite64, memory->fd, addr + done, bytes + done, run)
				: write_under_breakpoint(memory, addr + done, bytes[done]);
		if (moved < 0)
			return done > 0 ? (long)done : moved;
		done += (size_t)moved;
	}
	return (long)done;
}
