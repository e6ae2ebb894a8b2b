/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The files that a recording's processes have mapped. A program may be deleted as soon as it has
 * run, so a file with code is pinned when its first event is added, though nothing is indexed yet.
 * Later events find it in the table.
 */
#ifndef TARGET_RECORDED_FILES_H
#define TARGET_RECORDED_FILES_H

#include <libproc_ext.h>

#include "files/settings.h"
#include "target/target.h"

/* As live_target_create(). */
typedef int live_target_opener(pid_t pid, struct target **target);

struct recorded_file {
	struct registered link; /* keyed by its path, and its build ID or inode */
	size_t refs;
	uint64_t serial; /* stands for it in a `struct mapping`, in place of the inode */
	bool is_anonymous;
	bool is_deleted;

	/* What its event said */
	char build_id[2 * MAX_BUILD_ID + 1]; /* or "" */
	uint64_t device;
	uint64_t inode;
	uint64_t generation;

	struct image *image; /* or NULL */
	int error;     /* why there is none: 0 if it was not looked for, -ENOEXEC if not ELF */
	char *problem; /* why there is none, or why it has few names; or NULL */
	uint64_t checked_at; /* by clock_now(), when `image` was last seen to be current; or 0 */
	bool has_tried_build_id;
	bool is_undated; /* an event of it had the time 0, so its age is checked at each use */
	char path[];
};

/* Set the first three members, and the rest to zero. */
struct recorded_files {
	uint64_t flags; /* PROC_RECORDING_* */
	const struct settings *settings;
	live_target_opener *open_live;

	struct registry table; /* holds each */
	uint64_t last_serial;
	VECTOR(pid_t) other_roots; /* processes in whose own root files have been found */
};

static inline bool recorded_is_local(const struct recorded_files *files)
{
	return (files->flags & PROC_RECORDING_ELSEWHERE) == 0;
}

/* Whether the recording's times can be compared with the host's. */
static inline bool recorded_has_clock(const struct recorded_files *files)
{
	return (files->flags & PROC_RECORDING_MONOTONIC) != 0;
}

/* Every reference to a file must have been released. */
void recorded_files_deinit(struct recorded_files *files);

/* Gives a reference to the file of a PROC_CHANGE_MMAP. Fails only for a shortage. */
int recorded_files_get(struct recorded_files *files, const struct proc_change *change,
		       struct recorded_file **file);

/* The same for a mapping of a live process, whose snapshot knows more ways to its files. */
int recorded_files_get_live(struct recorded_files *files, struct snapshot *snapshot,
			    const struct mapping *mapping, struct recorded_file **file);

/* As a snapshot's find_image(). The last resort is the debug folders and debuginfod. */
int recorded_files_image(struct recorded_files *files, struct recorded_file *file,
			 struct image **image);

/* Frees the files that nothing refers to. */
void recorded_files_sweep(struct recorded_files *files);

static inline struct recorded_file *recorded_file_hold(struct recorded_file *file)
{
	file->refs++;
	return file;
}

/* Accepts NULL. */
void recorded_file_release(struct recorded_file *file);

#endif
