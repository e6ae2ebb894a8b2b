/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A reader of a target's memory. It is a small value that owns nothing. Parsers of what lies in a
 * target (the link map, loaded ELF headers) take one, and so work for every kind of target.
 */
#ifndef TARGET_MEMORY_H
#define TARGET_MEMORY_H

#include <libproc/strings.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

struct memory {
	/*
	 * Reads as far as it can, and gives the count or a negative errno. NULL if nothing can be.
	 */
	ssize_t (*read)(void *source, uint64_t addr, void *buffer, size_t size);
	void *source;
	size_t word_size; /* of the target's pointers */
};

/* Under Yama we may read the maps of a process and not its memory, so callers must do without. */
static inline bool memory_is_readable(const struct memory *memory)
{
	return memory->read != NULL;
}

/* Whether all `size` bytes could be read. */
bool memory_read(const struct memory *memory, uint64_t addr, void *buffer, size_t size);

/* Reads words of the target's size, as far as it can, and returns how many it has read. */
size_t memory_read_some_words(const struct memory *memory, uint64_t addr, uint64_t *words,
			      size_t count);

/* Whether all `count` could be read. */
static inline bool memory_read_words(const struct memory *memory, uint64_t addr, uint64_t *words,
				     size_t count)
{
	return memory_read_some_words(memory, addr, words, count) == count;
}

/* Reads one word, and keeps the reason for a failure. The memory must be readable. */
int memory_read_word(const struct memory *memory, uint64_t addr, uint64_t *word);

/* As proc_read_string(), with a negative errno if not even the first byte can be read. */
ssize_t memory_read_bounded(const struct memory *memory, uint64_t addr, char *buffer, size_t size,
			    enum proc_string_end *end);

/* Gives "" for a string that cannot be read or does not fit. */
void memory_read_string(const struct memory *memory, uint64_t addr, char *buffer, size_t size);

/*
 * A reader for many small reads that lie close together, as those of a link map do. It keeps the
 * last page that it has read, and so does not see later changes there.
 */
struct buffered_memory {
	struct memory memory; /* read through this */
	const struct memory *source;
	uint64_t page_addr;
	bool has_page;
	unsigned char page[4096]; /* every page size is a multiple of this */
};

/* `source` must outlast it. */
void buffered_memory_init(struct buffered_memory *buffered, const struct memory *source);

#endif
