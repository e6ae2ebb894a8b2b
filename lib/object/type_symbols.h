/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A copy of .dynsym, adjusted for libctf. A CTF dictionary may list symbols' types by position
 * only, one slot for each symbol that qualifies. GNU ld (2.40 to 2.46) and libctf disagree on which
 * symbols qualify, so without the adjustment each later symbol would get its neighbour's type.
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

/* `symbols` must be zeroed. type_symbols_deinit() is safe after a failure. */
int type_symbols_read(struct type_symbols *symbols, struct image *image);
void type_symbols_deinit(struct type_symbols *symbols);

/*
 * Edits the symbols so that libctf counts them as the linker did. Where it is uncertain which
 * symbol a slot belongs to, clears that slot in `dict`.
 */
int type_symbols_align(struct type_symbols *symbols, const struct ctf_checked_dict *dict);

#endif
