/* SPDX-License-Identifier: BSD-2-Clause */
#include "target/memory.h"

#include <inttypes.h>
#include <string.h>

#include "base/cursor.h"
#include "base/error.h"

/* Every page size is a multiple of this, so an aligned piece lies in one page. */
#define STRING_PIECE KIB

bool memory_read(const struct memory *memory, uint64_t addr, void *buffer, size_t size)
{
	return memory_is_readable(memory) &&
	       memory->read(memory->source, addr, buffer, size) == (ssize_t)size;
}

size_t memory_read_some_words(const struct memory *memory, uint64_t addr, uint64_t *words,
			      size_t count)
{
	size_t word_size = memory->word_size;
	ssize_t got = memory_is_readable(memory) && word_size != 0
			      ? memory->read(memory->source, addr, words, count * word_size)
			      : 0;
	if (got <= 0)
		return 0;

	/* Widening from the end overwrites only what is done with. */
	count = (size_t)got / word_size;
	for (size_t i = count; i-- > 0;) {
		struct cursor cursor = cursor_native((char *)words + i * word_size, word_size);
		words[i] = cursor_uint(&cursor, word_size);
	}
	return count;
}

int memory_read_word(const struct memory *memory, uint64_t addr, uint64_t *word)
{
	if (memory->word_size == 0)
		return fail(ENODATA, "the size of the target's pointers is not known");
	unsigned char bytes[sizeof(*word)];
	ssize_t got = memory->read(memory->source, addr, bytes, memory->word_size);
	if (got < 0)
		return (int)got;
	struct cursor cursor = cursor_native(bytes, (size_t)got);
	*word = cursor_uint(&cursor, memory->word_size);
	return cursor.failed ? fail(EFAULT, "no word can be read at %#" PRIx64, addr) : 0;
}

ssize_t memory_read_bounded(const struct memory *memory, uint64_t addr, char *buffer, size_t size,
			    enum proc_string_end *end)
{
	/* The byte in the terminator's place tells whether the string just fits. */
	size_t used = 0;
	*end = PROC_STRING_TOO_LONG;
	while (used < size) {
		size_t piece = MIN(size - used, STRING_PIECE - (addr + used) % STRING_PIECE);
		ssize_t got = memory->read(memory->source, addr + used, buffer + used, piece);
		if (got < 0 && (used == 0 || (got != -EFAULT && got != -ENODATA))) {
			buffer[0] = '\0';
			return got;
		}
		if (got <= 0) {
			*end = PROC_STRING_UNREADABLE;
			break;
		}
		size_t length = strnlen(buffer + used, (size_t)got);
		used += length;
		if (length < (size_t)got) {
			*end = PROC_STRING_WHOLE;
			break;
		}
	}
	used = MIN(used, size - 1);
	buffer[used] = '\0';
	return (ssize_t)used;
}

void memory_read_string(const struct memory *memory, uint64_t addr, char *buffer, size_t size)
{
	enum proc_string_end end;
	if (!memory_is_readable(memory) ||
	    memory_read_bounded(memory, addr, buffer, size, &end) < 0 || end != PROC_STRING_WHOLE)
		buffer[0] = '\0';
}

static ssize_t read_buffered(void *arg, uint64_t addr, void *buffer, size_t size)
{
	struct buffered_memory *buffered = arg;
	const struct memory *source = buffered->source;
	uint64_t page_addr = align_down(addr, sizeof(buffered->page));
	if (!fits(addr - page_addr, size, sizeof(buffered->page)))
		return source->read(source->source, addr, buffer, size);

	if (!buffered->has_page || buffered->page_addr != page_addr) {
		buffered->page_addr = page_addr;
		buffered->has_page =
			memory_read(source, page_addr, buffered->page, sizeof(buffered->page));
	}
	/* A core file may have only a part of a page. */
	if (!buffered->has_page)
		return source->read(source->source, addr, buffer, size);
	memcpy(buffer, buffered->page + (addr - page_addr), size);
	return (ssize_t)size;
}

void buffered_memory_init(struct buffered_memory *buffered, const struct memory *source)
{
	buffered->memory =
		(struct memory){ .read = memory_is_readable(source) ? read_buffered : NULL,
				 .source = buffered,
				 .word_size = source->word_size };
	buffered->source = source;
	buffered->has_page = false;
}
