/* SPDX-License-Identifier: BSD-2-Clause */
/* What /proc/TID/status and /proc/TID/stat say of a thread. Anyone may read both. */
#ifndef TARGET_LIVE_STATUS_H
#define TARGET_LIVE_STATUS_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum id_kind {
	ID_REAL,
	ID_EFFECTIVE,
	ID_SAVED,
	ID_FILES,
	ID_KINDS
};

/* What the file lacks is 0. */
struct status {
	uint32_t uids[ID_KINDS];
	uint32_t gids[ID_KINDS];
	uint64_t permitted_caps;
	uint64_t effective_caps;
	uint64_t bounding_caps;
	pid_t pid;	 /* of its process */
	pid_t inner_pid; /* as the process knows itself */
	pid_t inner_tid;
	bool has_inner_ids; /* it lies in a pid namespace below that of /proc */
	pid_t tracer;
	bool has_seccomp;
	unsigned seccomp_filters; /* how many; from Linux 5.9 */
	bool no_new_privs;
};

void status_parse(const char *text, struct status *status);

/* `folder` is the thread's in /proc. */
int status_read(int folder, struct status *status);

/* Fields of /proc/TID/stat, numbered as in proc(5) */
enum stat_field {
	STAT_STATE = 3,
	STAT_PARENT = 4,
	STAT_FLAGS = 9,
	STAT_MINOR_FAULTS = 10,
	STAT_MAJOR_FAULTS = 12,
	STAT_START_TIME = 22,
	STAT_SIZE = 23,
	STAT_START_CODE = 26,
	STAT_END_CODE = 27,
	STAT_START_STACK = 28
};

#define STAT_LINE_SIZE 1024

/* These give "" and 0 for a field that the line lacks. */
const char *stat_field(const char *line, enum stat_field field);
uint64_t stat_number(const char *line, enum stat_field field);

/* A 64-bit program has its stack above 4 GiB. Only for a caller who may read the maps. */
size_t stat_word_size(const char *line);

#endif
