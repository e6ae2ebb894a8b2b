/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The container of a core: its ELF header, its segments, and the memory in them. The file is held
 * by a descriptor and read with pread(), never mapped, so it takes no address space and cannot
 * raise SIGBUS if it shrinks. Once it is open, any thread may read.
 */
#ifndef TARGET_CORE_CORE_FILE_H
#define TARGET_CORE_CORE_FILE_H

#include <sys/stat.h>

#include "target/mapping.h"
#include "target/memory.h"

/* A PT_LOAD: one mapping of the process. Only its first `dumped_size` bytes were written. */
struct core_segment {
	uint64_t start;
	uint64_t end;
	uint64_t dumped_size;
	uint64_t core_offset;
	uint8_t flags; /* MA_READ, MA_WRITE and MA_EXEC */
};

/* A PT_NOTE */
struct core_notes_area {
	uint64_t core_offset;
	uint64_t size;
};

struct core_file {
	int fd;
	char *path;
	struct stat status;
	uint64_t full_size; /* by its headers; more than the file has if it is truncated */

	size_t word_size;
	uint16_t machine;
	unsigned char elf_class;
	bool has_section_names;		      /* gdb writes them, and the kernel does not */
	VECTOR(struct core_segment) segments; /* in address order; none overlaps another */
	VECTOR(struct core_notes_area) notes;
};

/* Call core_file_deinit() also after a failure. */
int core_file_init(struct core_file *core, const char *path);
void core_file_deinit(struct core_file *core);

static inline bool core_file_is_truncated(const struct core_file *core)
{
	return core->full_size > (uint64_t)core->status.st_size;
}

/* Gives -ENOEXEC, with a sentence that ends in `problem`. */
int core_file_fail_damaged(const struct core_file *core, const char *problem);

/*
 * Returns the count, which is less at the file's end; -ESTALE if it has changed since it was
 * opened.
 */
ssize_t core_file_read(const struct core_file *core, uint64_t core_offset, void *buffer,
		       size_t size);

/* Returns NULL if no segment covers `addr`. */
const struct core_segment *core_file_segment_at(const struct core_file *core, uint64_t addr);

/* Reads from one segment's dumped bytes. Fails with -ENODATA if they were cut off. */
ssize_t core_file_read_segment(const struct core_file *core, const struct core_segment *segment,
			       uint64_t addr, void *buffer, size_t size);

/* Returns how many bytes from `addr` to the end of its segment the file really has. */
uint64_t core_file_size_at(const struct core_file *core, uint64_t addr);

/* Returns a reader of the memory that is in the core itself, with nothing from other files. */
struct memory core_file_memory(struct core_file *core);

/*
 * Gives the headers and build ID of the ELF file whose start is mapped at `addr`. Fails with
 * -ENODATA if the core does not have that page, and -ENOEXEC if it is not the start of one.
 */
int core_file_headers_at(struct core_file *core, uint64_t addr, struct image **headers);

/* The same, but with the dynamic symbols and unwind data as far as the core has them. */
int core_file_image_at(struct core_file *core, uint64_t addr, struct image **image);

#endif
