/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A pinned file is a file that we keep open by mapping it. That needs no descriptor, and still
 * works after the file is renamed or deleted. The same type can hold a buffer in place of a file,
 * for ELF data that was decompressed or read from a target. Any thread may read it.
 *
 * A file can be truncated or rewritten at any time, and touching its mapping would then raise
 * SIGBUS. So the mapping is never dereferenced. The kernel copies from it (process_vm_readv), and
 * each copy is followed by a check that the file has not changed since it was pinned.
 */
#ifndef ELF_PINNED_FILE_H
#define ELF_PINNED_FILE_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

#include "base/pages.h"
#include "base/vector.h"

struct file_range {
	uint64_t offset;
	uint64_t size;
};

struct pinned_file {
	size_t size;
	struct pages buffer;		  /* the bytes, if there is no file */
	VECTOR(struct file_range) filled; /* if not empty, the rest of `buffer` is zeroes */

	void *mapping; /* of the file; NULL for a buffer */
	char *path;    /* by which it was opened, and may no longer be found */
	struct stat status;
	char *ends; /* its first and last KiB when pinned, to detect changes */
};

/* `fd` stays the caller's. */
int pinned_file_init(struct pinned_file *pinned, int fd, const struct stat *status,
		     const char *path);

/* Makes a zeroed buffer of `size` bytes, for the caller to fill through `buffer.bytes`. */
int pinned_file_init_buffer(struct pinned_file *pinned, size_t size);
void pinned_file_deinit(struct pinned_file *pinned);

/* Records a range that was filled in a mostly empty buffer, so that hashing can skip the rest. */
int pinned_file_note_filled(struct pinned_file *pinned, uint64_t offset, uint64_t size);

/* These two work on buffers only. */
uint64_t pinned_file_hash(const struct pinned_file *pinned);
bool pinned_file_has_same_bytes(const struct pinned_file *a, const struct pinned_file *b);

/* Returns the first bytes, as far as they are in memory: all of a buffer, or a KiB of a file. */
const void *pinned_file_head(const struct pinned_file *pinned, size_t *size);

/* Reads exactly `size` bytes. Fails with -ENOEXEC beyond the end, -ESTALE if the file changed. */
int pinned_file_read(const struct pinned_file *pinned, uint64_t offset, void *buffer, size_t size);

/*
 * Like pinned_file_read(), into a new heap block with a zero byte after the data. `block_pointer`
 * is the address of the pointer that receives the block.
 */
int pinned_file_read_new(const struct pinned_file *pinned, uint64_t offset, uint64_t size,
			 void *block_pointer);

bool pinned_file_changed(const struct pinned_file *pinned);

/* Whether `status` is that of the pinned file. */
bool pinned_file_is_of(const struct pinned_file *pinned, const struct stat *status);

/* Whether a path leads to the pinned file now. */
bool pinned_file_is_at(const struct pinned_file *pinned, const char *path);

/*
 * A reader for large amounts. If the file's path still leads to it, the reader opens a descriptor,
 * which is four times as quick as copying from the mapping.
 */
struct pinned_reader {
	const struct pinned_file *pinned;
	int fd; /* or -1 */
};

void pinned_reader_init(struct pinned_reader *reader, const struct pinned_file *pinned,
			uint64_t expected_bytes);
void pinned_reader_deinit(struct pinned_reader *reader);
int pinned_reader_read(const struct pinned_reader *reader, uint64_t offset, void *buffer,
		       size_t size);

#endif
