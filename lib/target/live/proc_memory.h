/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A process's memory for the length of one look at it. It stays with one address space: after an
 * exec or the end, nothing more can be read, whoever has the pid by then.
 *
 * The usual way in is /proc/TID/mem. Its mode admits the process's own user alone, so with only
 * CAP_SYS_PTRACE we use process_vm_readv(), which cannot read pages that lack PROT_READ.
 */
#ifndef TARGET_LIVE_PROC_MEMORY_H
#define TARGET_LIVE_PROC_MEMORY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/*
 * Under Yama we may read the maps of a process and not its memory, so all that uses this has to do
 * without it too.
 */
struct memory {
	int fd;	   /* of /proc/TID/mem; of /proc/TID/maps if `tid` is set; or -1 */
	pid_t tid; /* for process_vm_readv(), or 0 */
	size_t word_size;
};

/*
 * `folder` is what process_open_live() gave for `tid`. Fails with -EPERM if the kernel refuses both
 * ways. After any failure, `fd` is -1.
 */
int memory_init(struct memory *memory, int folder, pid_t tid);
void memory_deinit(struct memory *memory);

/* Reads as far as it can. Gives the count, 0 if the address space is gone, or a negative errno. */
ssize_t memory_read_some(const struct memory *memory, uint64_t addr, void *buffer, size_t size);

/* Whether all of it could be read. */
bool memory_read(const struct memory *memory, uint64_t addr, void *buffer, size_t size);

/* Reads at most 8 words of the target's size. */
bool memory_read_words(const struct memory *memory, uint64_t addr, uint64_t *words, size_t count);

/* Gives "" for a string that cannot be read or does not fit. */
void memory_read_string(const struct memory *memory, uint64_t addr, char *buffer, size_t size);

#endif
