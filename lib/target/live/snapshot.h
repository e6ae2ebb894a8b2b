/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The snapshot of a live process: the ways into it, open for the length of one scan. They all stay
 * with one address space, so what a later owner of the pid has is never mixed in.
 */
#ifndef TARGET_LIVE_SNAPSHOT_H
#define TARGET_LIVE_SNAPSHOT_H

#include "target/live/live.h"
#include "target/live/staleness.h"
#include "target/snapshot.h"

struct live_snapshot {
	struct snapshot snapshot;
	int folder; /* in /proc, of a thread that has not exited */
	pid_t tid;
	struct proc_memory memory;
	struct tracer *tracer; /* whose traps are hidden in what is read; or NULL */
	struct owned_root root;
	char root_path[PATH_MAX]; /* the root's path, with which paths in the maps begin; "" for "/"
				   */
	bool map_files_refused;

	int maps;
	struct staleness *staleness;
	struct baseline baseline;
};

/* As target_open_snapshot(). */
int live_snapshot_create(const struct process *process, struct staleness *staleness,
			 struct tracer *tracer, struct mappings *mappings,
			 struct snapshot **snapshot);

/* Opens the ways in, but reads no mappings. live_snapshot_deinit() is safe after a failure. */
int live_snapshot_init(struct live_snapshot *live, const struct process *process);
void live_snapshot_deinit(struct live_snapshot *live);

/* Its `struct snapshot_ops` for files, from snapshot_files.c. */
void live_snapshot_name_file(const struct snapshot *snapshot, struct mapped_file *file);
int live_snapshot_find_image(struct snapshot *snapshot, struct mapped_file *file,
			     struct image **image);
bool live_snapshot_name_leads_to(const struct snapshot *snapshot, const char *name,
				 const struct image *image);

/* Writes a path that leads the host to the file now. */
int live_snapshot_path(struct live_snapshot *live, const struct mapped_file *file,
		       char path[PATH_MAX]);

/* As target_open_mapped_file(). */
int live_snapshot_open_file(struct live_snapshot *live, const struct mapped_file *file);

#endif
