/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Copying a thread's memory into the items of a raw record, which must have room for
 * MAX_RAW_RECORD bytes. Both the controller and the host do that, so nothing here calls libc.
 */
#ifndef CONTROL_COPIER_H
#define CONTROL_COPIER_H

#include "control/plan.h"
#include "control/raw_record.h"

/* Each member of a `struct msghdr` takes a word, though a length may use only half of it. */
enum message_word {
	MESSAGE_NAME,
	MESSAGE_NAME_SIZE,
	MESSAGE_IOV,
	MESSAGE_IOV_COUNT,
	MESSAGE_CONTROL,
	MESSAGE_CONTROL_SIZE,
	MESSAGE_FLAGS,
	MESSAGE_WORDS
};

/* Most strings end within this many bytes. */
#define FIRST_PIECE 256

/* Some pages that the program may read, by their numbers. All zeroes is none. */
struct readable_pages {
	uint64_t numbers[16];
};

struct thread_memory {
	pid_t tid;
	size_t pointer_size; /* in the ABI of its system call */

	/* Returns how many bytes it could read. It may ignore their protection. */
	size_t (*read)(const void *arg, uint64_t addr, void *bytes, size_t size);
	const void *arg;

	struct readable_pages
		*readable; /* NULL, unless the caller sees each change of protection */
};

struct raw_item *record_begin_item(struct raw_record *record, size_t source, uint64_t addr);
void record_end_item(struct raw_record *record, struct raw_item *item, size_t size,
		     enum proc_data_end end);

/* Copies the string at which the record's value `index` points. */
void record_copy_string(struct raw_record *record, const struct thread_memory *memory, size_t index,
			size_t max);

/* Copies what a call's argument points to, if anything. At the entry, `result` is UINT64_MAX. */
void record_copy_argument(struct raw_record *record, const struct thread_memory *memory,
			  const struct proc_copy *copy, const uint64_t args[PROC_MAX_ARGS],
			  size_t index, uint64_t result);

#endif
