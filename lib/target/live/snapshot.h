/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Finding and verifying the file behind a mapping. The order is:
 *
 *   1. /proc/PID/map_files, which needs CAP_SYS_ADMIN or CAP_CHECKPOINT_RESTORE;
 *   2. its path inside the target's root;
 *   3. its path on the host, for what was loaded before a chroot;
 *   4. /proc/PID/exe, for a deleted program;
 *   5. /proc/PID/fd, for a deleted file or a memfd that the target still has open;
 *   6. the dynamic symbols in the target's memory.
 *
 * A file is accepted only if it is the mapped inode and, where we may read the target's memory, has
 * the headers and build ID that are there. The log has the reason for each refusal.
 */
#ifndef TARGET_LIVE_LOCATE_H
#define TARGET_LIVE_LOCATE_H

#include <limits.h>

#include "files/root.h"
#include "target/live/proc_memory.h"
#include "target/mapping.h"

/* The ways into a process, open for the length of one look at it. */
struct locator {
	int folder;
	pid_t tid;
	struct memory memory;
	struct process_root root;
	char jail[PATH_MAX]; /* the root's path, with which paths in the maps begin; "" for "/" */
	bool map_files_refused;
};

struct process;

/* locator_deinit() is safe after a failure. */
int locator_init(struct locator *locator, const struct process *process);
void locator_deinit(struct locator *locator);

/* What is known of one mapped file. */
struct mapped_file {
	const struct mapping *mapping;
	const struct mapping *header; /* the one with its first bytes, or NULL */
	char path[PATH_MAX];	      /* as the host would write it, with no " (deleted)" */
	const char *inner_path;	      /* the part of it below the target's root */
	bool deleted;
	char shortfall[320]; /* why the image had to come from memory, or "" */
};

void locate_describe(const struct locator *locator, const struct mapping *mapping,
		     const struct mapping *header, struct mapped_file *file);

/* Gives the file's image. Fails with -ENOEXEC if it is not ELF, -EDOM if no longer mapped. */
int locate_image(struct locator *locator, struct mapped_file *file, struct image **image);

/* Writes a path that leads the host to the file now. */
int locate_path(struct locator *locator, const struct mapped_file *file, char path[PATH_MAX]);

/* Whether the process would get an image's file if it opened `name` now. */
bool locate_name_leads_to(const struct locator *locator, const char *name,
			  const struct image *image);

/* Whether the target's memory has an image's headers and build ID, or cannot be read. */
bool locate_agrees(const struct locator *locator, const struct mapped_file *file,
		   const struct image *image);

#endif
