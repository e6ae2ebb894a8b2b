/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Parses the fixed structures of ELF, in either class and byte order. `word` is 4 or 8, as the
 * class says. Like any read of a cursor, these give zeroes beyond its end.
 */
#ifndef ELF_STRUCTURES_H
#define ELF_STRUCTURES_H

#include <gelf.h>

#include "base/cursor.h"

/* False if the bytes are no whole ELF header. The cursor's byte order does not matter. */
bool parse_file_header(struct cursor cursor, GElf_Ehdr *header);

GElf_Phdr parse_program_header(struct cursor *cursor, size_t word);
GElf_Shdr parse_section_header(struct cursor *cursor, size_t word);
GElf_Dyn parse_dynamic_entry(struct cursor *cursor, size_t word);

/* It points into the cursor's bytes. */
struct note {
	uint32_t type;
	uint32_t name_size;
	uint32_t value_size;
	const unsigned char *name;
	const unsigned char *value;
};

/* Gives the first note that is a GNU build ID of at most MAX_BUILD_ID bytes. */
bool parse_build_id(struct cursor notes, size_t alignment, struct note *note);

#endif
