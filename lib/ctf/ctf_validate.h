/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Makes a .ctf section safe for libctf to open. libctf 2.40 follows an archive's offsets and a
 * dictionary's parents wherever they lead, writes where a type's tag or length tells it to, and
 * frees nothing of a dictionary that it refuses.
 */
#ifndef CTF_CTF_VALIDATE_H
#define CTF_CTF_VALIDATE_H

#include <stddef.h>
#include <stdint.h>

#include "base/cursor.h"

/*
 * A dictionary's table of type IDs, with one slot for each symbol in the order of .dynsym. It is
 * empty if the dictionary indexes its symbols by name.
 */
struct type_slots {
	uint32_t *items;
	size_t count;
};

struct ctf_checked_dict {
	void *bytes; /* on the heap */
	size_t size;
	struct type_slots objects;
	struct type_slots functions;

	/* Its tables, in its own byte order. */
	struct cursor types;
	struct cursor function_types;
	struct cursor function_names; /* empty if they go by position */
	struct cursor strings;
	struct cursor dynstr; /* borrowed; empty if it uses none */
};

/* One entry of the table of types. */
struct ctf_record {
	uint64_t name;
	unsigned kind;	    /* CTF_K_* */
	uint64_t count;	    /* of members or parameters */
	uint64_t size;	    /* or the type or tag that it refers to */
	struct cursor data; /* at what follows those */
};

/* Takes the next entry, and returns whether it is valid. */
bool ctf_take_record(struct cursor *types, struct ctf_record *record);

/*
 * Copies the dictionary of shared types out of a .ctf section, decompresses it and checks its
 * layout. Its names may lie in `dynstr`, which must be empty or be followed by a zero byte. These
 * functions exist only in a build with WITH_CTF.
 */
int ctf_validate_section(const void *section, size_t size, const char *dynstr, size_t dynstr_size,
			 struct ctf_checked_dict *checked);

#endif
