/* SPDX-License-Identifier: BSD-2-Clause */
/* One line of /proc/PID/maps. */
#ifndef TARGET_MAPPING_H
#define TARGET_MAPPING_H

#include <stdbool.h>
#include <stdint.h>

struct mapping {
	uint64_t start;
	uint64_t end;
	uint64_t file_offset;
	uint64_t device;
	uint64_t inode;	  /* 0 for anonymous memory */
	const char *path; /* as the kernel shows it: "", "[heap]", "/a/b (deleted)" */
	uint8_t flags;	  /* MA_* */
};

static inline bool mapping_same_file(const struct mapping *a, const struct mapping *b)
{
	return a->inode == b->inode && a->device == b->device;
}

#endif
