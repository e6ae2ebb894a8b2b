/* SPDX-License-Identifier: BSD-2-Clause */
#include "space/auxv.h"

#include <elf.h>

#include "base/cursor.h"
#include "base/text.h"

/* Returns whether the vector makes sense in words of this size. */
static bool parse_as(struct cursor cursor, size_t word_size, struct auxv *auxv)
{
	*auxv = (struct auxv){ .word_size = word_size };
	uint64_t header_size = 0;
	for (uint64_t type; (type = cursor_uint(&cursor, word_size)) != AT_NULL;) {
		uint64_t value = cursor_uint(&cursor, word_size);
		if (type == AT_PHENT)
			header_size = value;
		else if (type == AT_PHDR)
			auxv->headers_addr = value;
		else if (type == AT_ENTRY)
			auxv->entry_addr = value;
		else if (type == AT_EXECFN)
			auxv->name_addr = value;
		else if (type == AT_BASE)
			auxv->loader_bias = value;
	}
	return header_size == (word_size == 8 ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr));
}

void auxv_parse(const void *bytes, size_t size, struct auxv *auxv)
{
	struct cursor cursor = cursor_native(bytes, size);
	if (parse_as(cursor, 8, auxv) || parse_as(cursor, 4, auxv))
		auxv->hash = text_hash(bytes, size);
	else
		*auxv = (struct auxv){ 0 };
}
