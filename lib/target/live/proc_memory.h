/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A live process's memory, open for one read or one scan. It stays with one address space: after an
 * exec or the exit, nothing more can be read, whoever has the pid by then.
 *
 * We read /proc/TID/mem. That file's mode admits only the process's own user, so with
 * CAP_SYS_PTRACE alone we use process_vm_readv(), which cannot read pages that lack PROT_READ.
 */
#ifndef TARGET_LIVE_PROC_MEMORY_H
#define TARGET_LIVE_PROC_MEMORY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

struct proc_memory {
	int fd;	   /* of /proc/TID/mem; of /proc/TID/maps if `tid` is set; or -1 */
	pid_t tid; /* for process_vm_readv(), or 0 */
};

/*
 * `folder` is what process_open_live() gave for `tid`. Fails with -EPERM if the kernel refuses both
 * ways. After any failure, `fd` is -1.
 */
int proc_memory_init(struct proc_memory *memory, int folder, pid_t tid);
void proc_memory_deinit(struct proc_memory *memory);

/* Reads as far as it can. Gives the count, 0 if the address space is gone, or a negative errno. */
ssize_t proc_memory_read(const struct proc_memory *memory, uint64_t addr, void *buffer,
			 size_t size);

#endif
