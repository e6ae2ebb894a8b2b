/* SPDX-License-Identifier: BSD-2-Clause */
#include "space/memory.h"

#include <elf.h>
#include <endian.h>

#include "base/cursor.h"
#include "base/io.h"
#include "base/macros.h"
#include "base/text.h"

static struct cursor native_cursor(const void *bytes, size_t size)
{
	return (struct cursor){ .bytes = bytes,
				.size = size,
				.big_endian = BYTE_ORDER == BIG_ENDIAN };
}

bool memory_read(const struct memory *memory, uint64_t addr, void *buffer, size_t size)
{
	return memory->fd >= 0 && io_read_at(memory->fd, buffer, size, addr) == (ssize_t)size;
}

bool memory_read_words(const struct memory *memory, uint64_t addr, uint64_t *words, size_t count)
{
	uint64_t bytes[8];
	if (!memory_read(memory, addr, bytes, count * memory->word_size))
		return false;

	struct cursor cursor = native_cursor(bytes, count * memory->word_size);
	for (size_t i = 0; i < count; i++)
		words[i] = cursor_uint(&cursor, memory->word_size);
	return true;
}

void memory_read_string(const struct memory *memory, uint64_t addr, char *buffer, size_t size)
{
	for (size_t used = 0; used < size;) {
		ssize_t got =
			io_read_at(memory->fd, buffer + used, MIN(size - used, 256), addr + used);
		if (got <= 0)
			break;
		if (memchr(buffer + used, '\0', (size_t)got) != NULL)
			return;
		used += (size_t)got;
	}
	buffer[0] = '\0';
}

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
		else if (type == AT_BASE)
			auxv->loader_bias = value;
	}
	return header_size == (word_size == 8 ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr));
}

void auxv_parse(const void *bytes, size_t size, struct auxv *auxv)
{
	struct cursor cursor = native_cursor(bytes, size);
	if (parse_as(cursor, 8, auxv) || parse_as(cursor, 4, auxv))
		auxv->hash = text_hash(bytes, size);
	else
		*auxv = (struct auxv){ 0 };
}
