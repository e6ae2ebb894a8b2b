/* SPDX-License-Identifier: BSD-2-Clause */
/* Reading a task's files in /proc without the C library. */
#ifndef CONTROL_CONTROLLER_PROCFS_H
#define CONTROL_CONTROLLER_PROCFS_H

#include "control/protocol.h"

int proc_file_open(pid_t tid, const char *name, int flags);

char proc_state_letter(pid_t tid); /* 'X' if it is gone */

/* Calls `visit` for each child of a thread. Returns false if the kernel does not list them. */
bool proc_visit_children(pid_t tid, void (*visit)(void *arg, pid_t child), void *arg);

/* Whether a task that is exiting does so for a signal. */
bool proc_was_killed(pid_t tid);

/* Where a program's arguments lie, and its environment. Both are empty if they are not known. */
void proc_find_strings(pid_t tid, struct extent *arguments, struct extent *environment);

/* From /proc/TID/status. What cannot be read is 0. */
struct proc_status {
	uint64_t descriptor_slots;
	uint64_t ignored;
	uint64_t caught;
	uint64_t seccomp_mode;
	uint64_t seccomp_filters; /* from Linux 5.9 */
	bool complete;
};

struct proc_status proc_status_read(pid_t tid);

/* A file, line by line. A line of groups can be 700 KiB long, so only the start of each is kept. */
struct line_reader {
	int fd;
	size_t next;
	size_t end;
	char chunk[2 * KIB];
	char line[128];
};

struct map_entry {
	uint64_t start;
	uint64_t end;
	uint64_t file_offset;
	uint64_t device;
	uint64_t inode; /* 0 for private, anonymous memory */
	bool readable;
	bool writable;
	bool executable;
	bool shared;
	bool is_vdso;
};

/* /proc/TID/maps. It closes itself once maps_file_next() has given false, so read it to its end. */
struct maps_file {
	struct line_reader reader;
};

void maps_file_open(struct maps_file *maps, pid_t tid);
bool maps_file_next(struct maps_file *maps, struct map_entry *entry);
bool maps_file_find(pid_t tid, uint64_t addr, struct map_entry *found);

struct extent proc_find_vdso(pid_t tid); /* empty without one */

static inline bool map_entries_share_file(const struct map_entry *a, const struct map_entry *b)
{
	return a->inode == b->inode && a->device == b->device;
}

/* Reads entries of an open /proc/TID/pagemap, by page number. A failure leaves `pages` as is. */
void pagemap_read(int fd, uint64_t first_page, uint64_t *pages, size_t count);

static inline bool page_is_in_use(uint64_t page)
{
	return page >> 62 != 0; /* present, or swapped out */
}

/* Whether it is the process's own, and no longer the file's or shared. */
static inline bool page_is_written(uint64_t page)
{
	return page_is_in_use(page) && (page >> 61 & 1) == 0;
}

/* The parsers of one line of each file. */
void proc_parse_status_line(const char *line, struct proc_status *status);
void proc_parse_maps_line(const char *line, struct map_entry *entry);
uint64_t proc_parse_stat_field(const char *line, unsigned number);

#endif
