/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A process, through /proc. One descriptor on its folder stands for it, so a later owner of its pid
 * is never read. Any thread may use it.
 */
#ifndef TARGET_LIVE_PROCESS_H
#define TARGET_LIVE_PROCESS_H

#include <stdatomic.h>

#include "target/live/proc_memory.h"

struct process {
	pid_t pid;
	int folder;
	atomic_int lent_memory; /* see live_target_lend_memory(); or -1 */
};

/* Fails, saying which, for a missing pid, a kernel thread, a zombie and one we may not read. */
int process_init(struct process *process, pid_t pid);
void process_deinit(struct process *process);

/*
 * Opens the /proc folder of a thread that still has the address space: the leader, unless that has
 * exited. Returns the descriptor, or -ESRCH once the process is gone. `tid` may be NULL.
 */
int process_open_live(const struct process *process, pid_t *tid);

/* Opens /proc/ID, whoever has that id now. Gives -1 and sets errno on failure. */
int process_open_folder(pid_t id);

/* Whether a process exists that /proc does not show us. */
bool process_is_hidden(pid_t pid);

/* Reads a small file of a /proc folder into a terminated buffer. Returns its length, or -errno. */
ssize_t process_read_file(int folder, const char *name, char *buffer, size_t size);

/* Gives it on the real-time clock. */
int process_start_time(const struct process *process, time_t *started);

void process_lend_memory(struct process *process, int fd);

/* proc_memory_deinit() is safe after a failure. The second takes what process_open_live() gave. */
int process_open_memory(const struct process *process, struct proc_memory *memory);
int process_open_memory_at(const struct process *process, int folder, pid_t tid,
			   struct proc_memory *memory);

/* Reads memory, as far as it is mapped. Returns the count, or a negative errno if that is 0. */
ssize_t process_read(const struct process *process, uint64_t addr, void *buffer, size_t size);

/* Reads "cmdline" or "environ", with its last string terminated, for the caller to free. */
int process_read_strings(const struct process *process, const char *name, char **text,
			 size_t *size);

/* Stores at most `max` ids of threads that have not exited, and returns how many there are. */
ssize_t process_threads(const struct process *process, pid_t *tids, size_t max);

#endif
