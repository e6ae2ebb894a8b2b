/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * USDT probes, as <sys/sdt.h> describes them in .note.stapsdt. The list is a lazy part of the
 * object, which owns the notes and their strings.
 */
#ifndef OBJECT_USDT_H
#define OBJECT_USDT_H

#include "object/object.h"

struct usdt_note {
	const char *provider;
	const char *name;
	const char *args;
	uint64_t vaddr;
	uint64_t semaphore_vaddr; /* or 0 */
};

/*
 * Reads the next probe from a section's bytes, and skips other notes. The probe's strings point
 * into those bytes. `base_vaddr` is the address of .stapsdt.base, or 0. Returns false at the
 * section's end, or if it is damaged.
 */
bool usdt_next_note(struct cursor *section, size_t word_size, uint64_t base_vaddr,
		    struct usdt_note *note);

int usdt_notes(struct object_file *object, const struct usdt_note **notes, size_t *count);

#endif
