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

struct pin_part {
	uint64_t offset;
	uint64_t size;
};

struct pin {
	size_t size;
	struct pages own;		/* the bytes, if they are ours */
	VECTOR(struct pin_part) filled; /* if there are any, the rest of `own` is zeroes */

	void *mapping; /* or else the file */
	char *path;    /* where we may find it again */
	struct stat status;
	char *ends; /* its first and last bytes, as they were */
};

/* `fd` stays the caller's. */
int pin_init_file(struct pin *pin, int fd, const struct stat *status, const char *path);

/* Pins `size` zeroes, for the caller to fill through `own.bytes`. */
int pin_init_own(struct pin *pin, size_t size);
void pin_deinit(struct pin *pin);

/* For a large block that is mostly left empty: notes one of the parts that were filled. */
int pin_note_filled(struct pin *pin, uint64_t offset, uint64_t size);

/* These two are for bytes of our own. */
uint64_t pin_hash(const struct pin *pin);
bool pin_has_same_bytes(const struct pin *a, const struct pin *b);

/* Reads exactly `size` bytes. Fails with -ENOEXEC beyond the end, -ESTALE if the file changed. */
int pin_read(const struct pin *pin, uint64_t offset, void *buffer, size_t size);

/* The same into a new heap block, which has a zero byte after the `size` that were read. */
int pin_read_new(const struct pin *pin, uint64_t offset, uint64_t size, void *block_pointer);

bool pin_changed(const struct pin *pin);

/* Whether `status` is that of the pinned file. */
bool pin_is_of(const struct pin *pin, const struct stat *status);

/* Whether a path leads to the pinned file now. */
bool pin_is_at(const struct pin *pin, const char *path);

/* For reading a lot. While the file still has its name, a descriptor is four times as quick. */
struct pin_reader {
	const struct pin *pin;
	int fd; /* or -1 */
};

void pin_reader_init(struct pin_reader *reader, const struct pin *pin, uint64_t expected_bytes);
void pin_reader_deinit(struct pin_reader *reader);
int pin_reader_read(const struct pin_reader *reader, uint64_t offset, void *buffer, size_t size);

#endif
