/* SPDX-License-Identifier: BSD-2-Clause */
/* The mappings of an address space, as /proc/PID/maps lists them. Their owner locks. */
#ifndef TARGET_MAPPING_H
#define TARGET_MAPPING_H

#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/vector.h"
#include "elf/image.h"

#define VDSO_PATH  "[vdso]"
#define STACK_PATH "[stack]"
#define HEAP_PATH  "[heap]"

/* The `device` of a file whose numbers are not known. Its `inode` only tells it from the others. */
#define UNKNOWN_DEVICE UINT64_MAX

/* The addresses from `start` up to, but without, `end`. */
struct addr_range {
	uint64_t start;
	uint64_t end;
};

struct mapping {
	uint64_t start;
	uint64_t end;
	uint64_t file_offset;
	uint64_t device;
	uint64_t inode;	  /* 0 for anonymous memory; with `device`, tells files apart */
	const char *path; /* as the kernel shows it: "", "[heap]", "/a/b (deleted)" */
	uint8_t flags;	  /* MA_* */
};

static inline bool mapping_same_file(const struct mapping *a, const struct mapping *b)
{
	return a->inode == b->inode && a->device == b->device;
}

bool mapping_is_vdso(const struct mapping *mapping);

/* How the kernel marks the path of a deleted file, and how /proc/PID/maps writes a newline. */
#define DELETED_SUFFIX	" (deleted)"
#define ESCAPED_NEWLINE "\\012"

void mapping_restore_newlines(char *path);

/* Returns a segment's permissions as MA_* flags. */
uint8_t mapping_flags_of(const GElf_Phdr *segment);

/* Gives the addresses of a segment at a bias of 0, as a mapping. False if it takes no memory. */
bool mapping_of_segment(const struct image *image, const GElf_Phdr *segment, const char *path,
			struct mapping *mapping);

/* In address order, and none overlaps another. The VECTOR macros apply. All zeroes is empty. */
struct mappings {
	struct mapping *items;
	size_t count;
	size_t capacity;
	struct arena paths;
	uint64_t page_size; /* a power of two; 0 for the host's */
	bool lacks_details; /* as in a core: the heap has no label, and a file may lack MA_COW */
};

static inline uint64_t mappings_page_size(const struct mappings *mappings)
{
	return mappings->page_size != 0 ? mappings->page_size : (uint64_t)getpagesize();
}

void mappings_deinit(struct mappings *mappings);

/*
 * Adds a mapping above all the others, with its own copy of the first `length` bytes of its path.
 */
int mappings_append(struct mappings *mappings, struct mapping mapping, size_t length);

/* Returns NULL if nothing is mapped at `addr`. */
const struct mapping *mappings_at(const struct mappings *mappings, uint64_t addr);

/* Returns the mapping that has the ELF header of the loaded file that `mapping` is in, or NULL. */
const struct mapping *mappings_header_of(const struct mappings *mappings,
					 const struct mapping *mapping);

#endif
