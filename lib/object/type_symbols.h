/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The dynamic symbols, as libctf is to see them. A dictionary may list types in the bare order of
 * their symbols, and where GNU ld (2.40 to 2.46) and libctf count differently, each later symbol
 * would get its neighbour's type.
 */
#ifndef OBJECT_TYPE_SYMBOLS_H
#define OBJECT_TYPE_SYMBOLS_H

#include "base/vector.h"
#include "ctf/ctf_validate.h"
#include "elf/image.h"

struct type_symbols {
	VECTOR(Elf64_Sym) rows; /* in the host's byte order; none without a .dynsym */
	char *strings;
	size_t strings_size;
};

/* Starts from all zeroes. type_symbols_deinit() is safe after a failure. */
int type_symbols_read(struct type_symbols *symbols, struct image *image);
void type_symbols_deinit(struct type_symbols *symbols);

/* Makes libctf count as the linker did, and clears each slot whose symbol is in doubt. */
int type_symbols_align(struct type_symbols *symbols, const struct ctf_checked_dict *data);

#endif
