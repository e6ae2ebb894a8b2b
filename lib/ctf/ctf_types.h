/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Reads functions' prototypes from a checked dictionary. libctf is of no use here: it follows a
 * damaged type that contains itself for ever. This exists only in a build with WITH_CTF.
 */
#ifndef CTF_CTF_TYPES_H
#define CTF_CTF_TYPES_H

#include "arch/prototype.h"
#include "base/vector.h"
#include "ctf/ctf_validate.h"

/* It borrows the dictionary, and never changes once it is made. */
struct ctf_types {
	const struct ctf_checked_dict *dict;
	size_t word_size;
	VECTOR(uint32_t) offsets; /* of each type, by its ID less 1 */
};

/* ctf_types_deinit() is safe after a failure, and on a zeroed structure. */
int ctf_types_init(struct ctf_types *types, const struct ctf_checked_dict *dict, size_t word_size);
void ctf_types_deinit(struct ctf_types *types);

/* Returns a name, or "". */
const char *ctf_types_name(const struct ctf_types *types, uint64_t reference);

/* Returns false unless `id` is the type of a function. CTF has no names for the parameters. */
bool ctf_types_prototype(const struct ctf_types *types, uint64_t id, struct prototype *prototype);

#endif
