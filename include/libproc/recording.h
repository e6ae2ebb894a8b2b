/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A recording knows processes by their events alone, and names an address as it was at a given
 * time, also after the process has exited. One thread at a time may use a recording and its
 * handles. See proc_recording_create(3). Since 1.1.
 */
#ifndef LIBPROC_RECORDING_H
#define LIBPROC_RECORDING_H

#include <libproc/open.h>

#ifdef __cplusplus
extern "C" {
#endif

struct proc_recording;
struct perf_event_attr;

#define PROC_RECORDING_MONOTONIC 0x01 /* times are nanoseconds of this boot's CLOCK_MONOTONIC */
#define PROC_RECORDING_ELSEWHERE 0x02 /* made on another machine, so only build IDs tell files */

struct proc_recording_options {
	size_t size;
	uint64_t flags;			  /* PROC_RECORDING_* */
	const struct proc_options *files; /* where files and debug files are; or NULL */
};

struct proc_recording *proc_recording_create(const struct proc_recording_options *options);

/* Frees its handles too. It accepts NULL. */
void proc_recording_destroy(struct proc_recording *recording);

enum proc_change_kind {
	PROC_CHANGE_MMAP, /* it replaces whatever lay at those addresses */
	PROC_CHANGE_FORK, /* of a process; or of a thread, if `parent_pid` is `pid` */
	PROC_CHANGE_EXEC,
	PROC_CHANGE_RENAME,
	PROC_CHANGE_EXIT, /* of a thread; or of the whole process, if `tid` is 0 */
	PROC_CHANGE_LOSS  /* changes of `pid`, or of any if 0, are missing: earlier ones are void */
};

struct proc_change {
	size_t size;
	enum proc_change_kind kind;
	pid_t pid;
	pid_t tid;	  /* 0 for `pid` */
	pid_t parent_pid; /* these two are for a fork */
	pid_t parent_tid;
	unsigned flags; /* of a mapping: MA_READ, MA_WRITE, MA_EXEC and MA_COW */
	uint64_t time;
	const char *name; /* the thread's new name, or the mapping's path; or NULL */

	/* For a mapping */
	uint64_t addr;
	uint64_t length;
	uint64_t file_offset;

	/* Which file that is: by its build ID, or else by its inode */
	const unsigned char *build_id;
	size_t build_id_size;
	uint64_t device; /* as from makedev() */
	uint64_t inode;
	uint64_t generation; /* of the inode; 0 if that is not known */
};

/* Changes may come in any order. Add each soon, while its file can still be opened. */
int proc_recording_add(struct proc_recording *recording, const struct proc_change *change);

/*
 * The same for a record from the ring buffer of an event that was opened with `attr`. Returns 1,
 * or 0 for a record that tells of no change, such as a sample.
 */
int proc_recording_add_perf(struct proc_recording *recording, const struct perf_event_attr *attr,
			    const void *record, size_t size);

/* Adds the mappings and threads that a running process has now, as if it had them from `time`. */
int proc_recording_add_process(struct proc_recording *recording, pid_t pid, uint64_t time);

/*
 * Returns the recording's handle for a pid, set to answer as of `time` until it is asked for again.
 * Fails with ESRCH if no such process is known at that time. Do not free the handle.
 */
struct proc_handle *proc_recording_at(struct proc_recording *recording, pid_t pid, uint64_t time);

/*
 * Says that no time before `time` will be asked about, and that the caller holds no handle of the
 * recording, nor anything borrowed from one. All that only those needed is freed.
 */
int proc_recording_forget(struct proc_recording *recording, uint64_t time);

/* Spares one pid from `time` on, whatever is forgotten. A time of PROC_UNKNOWN ends that. */
int proc_recording_keep(struct proc_recording *recording, pid_t pid, uint64_t time);

#ifdef __cplusplus
}
#endif

#endif
