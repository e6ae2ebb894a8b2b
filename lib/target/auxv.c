/* SPDX-License-Identifier: BSD-2-Clause */
#include "target/auxv.h"

#include "base/cursor.h"
#include "base/macros.h"
#include "base/text.h"

#define MAX_TYPE 255

static uint64_t word_at(const unsigned char *bytes, size_t word_size)
{
	struct cursor cursor = cursor_native(bytes, word_size);
	return cursor_uint(&cursor, word_size);
}

/* Every kernel writes these four in a row, and none of them could be a pointer to a string. */
static bool starts_known_entries(const unsigned char *bytes, size_t word_size)
{
	static const uint64_t types[] = { AT_PAGESZ, AT_CLKTCK, AT_PHDR, AT_PHENT };
	for (size_t i = 0; i < ARRAY_LEN(types); i++)
		if (word_at(bytes + 2 * i * word_size, word_size) != types[i])
			return false;
	return true;
}

static bool is_entry(const unsigned char *bytes, size_t word_size)
{
	uint64_t type = word_at(bytes, word_size);
	return type != AT_NULL && type <= MAX_TYPE && word_at(bytes + word_size, word_size) != 0;
}

/*
 * We search for known entries. Skipping argv and envp would not work: programs edit both in place.
 */
size_t auxv_find(const unsigned char *stack, size_t size, size_t word_size, size_t *offset)
{
	size_t entry_size = 2 * word_size;
	size_t start = 0;
	while (start + 4 * entry_size <= size && !starts_known_entries(stack + start, word_size))
		start += word_size;
	if (start + 4 * entry_size > size)
		return 0;

	size_t end = start;
	while (start >= entry_size && is_entry(stack + start - entry_size, word_size))
		start -= entry_size;
	while (end + entry_size <= size && word_at(stack + end, word_size) != AT_NULL)
		end += entry_size;
	end += entry_size;
	*offset = start;
	return end <= size && end - start <= AUXV_MAX_SIZE ? end - start : 0;
}

/* Returns whether the vector makes sense in words of this size. */
static bool parse_as(struct cursor cursor, size_t word_size, struct auxv *auxv)
{
	*auxv = (struct auxv){ .word_size = word_size };
	uint64_t header_size = 0;
	for (uint64_t type; (type = cursor_uint(&cursor, word_size)) != AT_NULL;) {
		uint64_t value = cursor_uint(&cursor, word_size);
		if (auxv->count < MAX_AUXV_ENTRIES)
			auxv->entries[auxv->count++] = (Elf64_auxv_t){ type, { value } };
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

uint64_t auxv_value(const struct auxv *auxv, uint64_t type)
{
	for (size_t i = 0; i < auxv->count; i++)
		if (auxv->entries[i].a_type == type)
			return auxv->entries[i].a_un.a_val;
	return 0;
}
