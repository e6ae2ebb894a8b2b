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
#include "object/object.h"

struct type_symbols {
	VECTOR(Elf64_Sym) rows; /* in the host's byte order; none without a .dynsym */
	char *strings;
	size_t strings_size;
};

/*
 * Reads the symbols and the dictionary of an object that has CTF. Both must be zeroed, and need
 * freeing after a failure too. These functions exist only in a build with WITH_CTF.
 */
int type_symbols_load(struct type_symbols *symbols, struct object_file *object,
		      struct ctf_checked_dict *dict);
void type_symbols_deinit(struct type_symbols *symbols);

/* Whether a row has a slot in a table of functions' types that goes by position. */
bool type_symbols_has_function_slot(const struct type_symbols *symbols, const Elf64_Sym *sym);

#endif
