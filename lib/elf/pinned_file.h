/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Bytes that stay readable: a file held by a mapping, which needs no descriptor and outlives the
 * file's name, or a block of our own. Any thread may read.
 *
 * A file can be cut short or rewritten at any time, and touching its mapping would then raise
 * SIGBUS. So nothing dereferences it: the kernel copies from it, and each copy is followed by a
 * check that the file is still the one that was pinned.
 */
#ifndef ELF_PINNED_FILE_H
#define ELF_PINNED_FILE_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

#include "base/pages.h"
#include "base/vector.h"

struct filled_part {
	uint64_t offset;
	uint64_t size;
};

struct pinned_file {
	size_t size;
	struct pages buffer;		   /* the bytes, if they are ours */
	VECTOR(struct filled_part) filled; /* if there are any, the rest of `buffer` is zeroes */

	void *mapping; /* or else the file */
	char *path;    /* where we may find it again */
	struct stat status;
	char *ends; /* its first and last bytes, as they were */
};

/* `fd` stays the caller's. */
int pinned_file_init(struct pinned_file *pinned, int fd, const struct stat *status,
		     const char *path);

/* Pins `size` zeroes, for the caller to fill through `buffer.bytes`. */
int pinned_file_init_buffer(struct pinned_file *pinned, size_t size);
void pinned_file_deinit(struct pinned_file *pinned);

/* For a large block that is mostly left empty: notes one of the parts that were filled. */
int pinned_file_note_filled(struct pinned_file *pinned, uint64_t offset, uint64_t size);

/* These two are for bytes of our own. */
uint64_t pinned_file_hash(const struct pinned_file *pinned);
bool pinned_file_has_same_bytes(const struct pinned_file *a, const struct pinned_file *b);

/* Reads exactly `size` bytes. Fails with -ENOEXEC beyond the end, -ESTALE if the file changed. */
int pinned_file_read(const struct pinned_file *pinned, uint64_t offset, void *buffer, size_t size);

/* The same into a new heap block, which has a zero byte after the `size` that were read. */
int pinned_file_read_new(const struct pinned_file *pinned, uint64_t offset, uint64_t size,
			 void *block_pointer);

bool pinned_file_changed(const struct pinned_file *pinned);

/* Whether `status` is that of the pinned file. */
bool pinned_file_is_of(const struct pinned_file *pinned, const struct stat *status);

/* Whether a path leads to the pinned file now. */
bool pinned_file_is_at(const struct pinned_file *pinned, const char *path);

/* For reading a lot. While the file still has its name, a descriptor is four times as quick. */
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
