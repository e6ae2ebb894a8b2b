/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Finding the file that an event tells of. The process may be gone, and its pid another's. So any
 * place may be tried, and the event's build ID or inode alone decides. The order is:
 *
 *   1. its path in the process's root;
 *   2. its path on the host, or in the sysroot;
 *   3. /proc/PID/map_files and /proc/PID/exe, for a deleted file;
 *   4. its path in the roots of some other processes, for one that has left a container.
 */
#ifndef TARGET_RECORDED_FINDER_H
#define TARGET_RECORDED_FINDER_H

#include <string.h>

#include "target/recorded/files.h"

/* Whether a mapping's name is no path, such as "" or "[heap]". */
static inline bool file_path_is_label(const char *path)
{
	return path[0] == '\0' || path[0] == '[';
}

static inline bool file_is_vdso(const struct recorded_file *file)
{
	return strcmp(file->path, VDSO_PATH) == 0;
}

/* Fails with -ENOEXEC if the file is found and is not ELF. */
int recorded_find_image(struct recorded_files *files, const struct recorded_file *file,
			const struct proc_change *change, struct image **image);

/* As target_open_mapped_file(). The file may have been written to since it was mapped. */
int recorded_open_file(struct recorded_files *files, const struct recorded_file *file, pid_t pid,
		       struct addr_range range);

/* Fails with -ESTALE if only its inode identifies a file, and that has changed since `time`. */
int recorded_check_age(const struct recorded_files *files, const struct recorded_file *file,
		       const struct stat *status, uint64_t time);

/* Whether a time in a file's status is after a recording's `time`. False if that is not known. */
bool recorded_is_after(const struct recorded_files *files, struct timespec stamp, uint64_t time);

/* As target_open_root(): that of a process that is there, or else the sysroot or the host's. */
int recorded_open_root(const struct recorded_files *files, pid_t pid, struct owned_root *root);

/* Notes a live process, whose root may serve when others in its container have exited. */
int recorded_note_root(struct recorded_files *files, pid_t pid);

#endif
