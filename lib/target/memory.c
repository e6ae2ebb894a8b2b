/* SPDX-License-Identifier: BSD-2-Clause */
#include "target/memory.h"

#include <string.h>

#include "base/cursor.h"
#include "base/macros.h"

bool memory_read(const struct memory *memory, uint64_t addr, void *buffer, size_t size)
{
	return memory_is_readable(memory) &&
	       memory->read(memory->source, addr, buffer, size) == (ssize_t)size;
}

bool memory_read_words(const struct memory *memory, uint64_t addr, uint64_t *words, size_t count)
{
	uint64_t bytes[8];
	if (!memory_read(memory, addr, bytes, count * memory->word_size))
		return false;

	struct cursor cursor = cursor_native(bytes, count * memory->word_size);
	for (size_t i = 0; i < count; i++)
		words[i] = cursor_uint(&cursor, memory->word_size);
	return true;
}

void memory_read_string(const struct memory *memory, uint64_t addr, char *buffer, size_t size)
{
	for (size_t used = 0; memory_is_readable(memory) && used < size;) {
		ssize_t got = memory->read(memory->source, addr + used, buffer + used,
					   MIN(size - used, 256));
		if (got <= 0)
			break;
		if (memchr(buffer + used, '\0', (size_t)got) != NULL)
			return;
		used += (size_t)got;
	}
	buffer[0] = '\0';
}
