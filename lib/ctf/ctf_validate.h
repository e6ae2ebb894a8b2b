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
};

/*
 * Copies the dictionary of shared types out of a .ctf section, decompresses it and checks its
 * layout. Its names may lie in `dynstr`, which must be empty or be followed by a zero byte. This
 * function exists only in a build with WITH_CTF.
 */
int ctf_validate_section(const void *section, size_t size, const char *dynstr, size_t dynstr_size,
			 struct ctf_checked_dict *checked);

#endif
