/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * An object's PLT stubs. A stub's code is decoded to find the GOT slot that it jumps through, and
 * the stub is named after that slot's relocation, never by its position. The list is a lazy part of
 * the object, which owns the stubs and their names.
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
	 * use is separate from the stub. Such an entry has the stub's name, but is never called
	 * directly.
	 */
	bool lazy_entry;
};

/* Returns -ENOENT, with no error message, if no stub covers `vaddr`. */
int plt_stub_at(struct object_file *object, uint64_t vaddr, const struct plt_stub **stub);

/* Gives all stubs, in address order. */
int plt_stubs(struct object_file *object, const struct plt_stub **stubs, size_t *count);

#endif
