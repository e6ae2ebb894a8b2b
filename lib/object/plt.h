/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * An object's PLT stubs. Each is named after the relocation of the slot that its code jumps
 * through, never by its position. They are a facet: found on first need, and kept by the object.
 */
#ifndef OBJECT_PLT_H
#define OBJECT_PLT_H

#include "object/object.h"

struct plt_stub {
	uint64_t vaddr;
	uint64_t size;
	uint64_t slot_vaddr;   /* the word in the GOT through which it jumps */
	const char *name;      /* "puts@plt" */
	const char *demangled; /* "ns::f(int)@plt"; `name` itself if that is not mangled */

	/*
	 * With IBT, and with some linkers, the code that calls the loader on a lazy slot's first
	 * use lies apart from the stub. It has the stub's name, but is not a place that callers
	 * call.
	 */
	bool lazy_entry;
};

/* Gives -ENOENT, with no sentence, if no stub covers `vaddr`. */
int plt_stub_at(struct object_file *object, uint64_t vaddr, const struct plt_stub **stub);

/* Gives all stubs, in address order. */
int plt_stubs(struct object_file *object, const struct plt_stub **stubs, size_t *count);

#endif
