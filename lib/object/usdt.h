/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * USDT probes, as <sys/sdt.h> describes them in .note.stapsdt. They are a facet: read on first
 * need, and kept by the object.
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
 * Reads the next probe from a section's bytes, which its strings point into, and passes over other
 * notes. `base_vaddr` is where .stapsdt.base lies, or 0. Returns false at the end, or at damage.
 */
bool usdt_next_note(struct cursor *section, size_t word_size, uint64_t base_vaddr,
		    struct usdt_note *note);

int usdt_notes(struct object_file *object, const struct usdt_note **notes, size_t *count);

#endif
