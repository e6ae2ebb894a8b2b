/* SPDX-License-Identifier: BSD-2-Clause */
#include "target/loader_tls.h"

#include <inttypes.h>
#include <string.h>

#include "base/error.h"
#include "target/link_map.h"

/* glibc's `struct link_map` has about 160 words, and its `struct rtld_global` 600. */
#define MAX_LINK_WORDS	 256
#define MAX_GLOBAL_WORDS 1024

/* Each piece of glibc's list of slots has 62 or more. */
#define MIN_SLOTS 16

/* What a loader has given a library: a place in static TLS, and an index into each thread's dtv. */
struct placement {
	uint64_t offset;
	uint64_t id;
};

static int fail_records(const struct tls_query *query)
{
	return fail(ENOEXEC,
		    "the loader's records of the thread-local storage of %s are incomplete, "
		    "damaged or of an unknown layout",
		    query->name);
}

static int fail_unallocated(const struct tls_query *query)
{
	return fail(ENXIO,
		    "the thread has not used the thread-local storage of %s yet, and so has none",
		    query->name);
}

/* Returns the target's form of a small negative number. */
static uint64_t negative(const struct tls_query *query, uint64_t magnitude)
{
	return (UINT64_MAX >> (64 - 8 * query->memory.word_size)) - magnitude + 1;
}

static int read_word(const struct tls_query *query, uint64_t base, int64_t index, uint64_t *word)
{
	return memory_read_word(&query->memory, base + (uint64_t)index * query->memory.word_size,
				word);
}

/* The placement is the two words after the `count` of `known`. */
static int find_placement(const struct tls_query *query, const uint64_t *known, size_t count,
			  struct placement *placement)
{
	uint64_t words[MAX_LINK_WORDS];
	size_t total =
		memory_read_some_words(&query->memory, query->link_addr, words, ARRAY_LEN(words));
	for (size_t i = 0; i + count + 2 <= total; i++) {
		if (memcmp(&words[i], known, count * sizeof(*known)) != 0)
			continue;
		*placement = (struct placement){ words[i + count], words[i + count + 1] };
		return placement->id > 0 && placement->id <= MAX_LINKS ? 0 : fail_records(query);
	}
	return fail_records(query);
}

/* The control block of a thread that the C library made starts with its own address. */
static int find_dtv(const struct tls_query *query, uint64_t *dtv)
{
	uint64_t self;
	int error = read_word(query, query->thread_pointer, 0, &self);
	if (error != 0)
		return error;
	if (self != query->thread_pointer)
		return fail(ENOEXEC,
			    "the thread pointer %#" PRIx64
			    " does not point to a thread of the C library",
			    query->thread_pointer);
	return read_word(query, query->thread_pointer + query->abi->dtv_offset, 0, dtv);
}

/* glibc's `struct dtv_slotinfo_list`. A slot has the generation in which its id was given out. */
enum {
	LIST_LENGTH,
	LIST_NEXT,
	LIST_SLOTS
};

enum {
	SLOT_GENERATION,
	SLOT_LINK,
	SLOT_WORDS
};

/* Returns 0 unless `list` is the list of slots, and has the library in slot `id`. */
static uint64_t generation_in(const struct tls_query *query, uint64_t list, uint64_t id)
{
	const struct memory *memory = &query->memory;
	while (list != 0) {
		uint64_t head[LIST_SLOTS];
		if (!memory_read_words(memory, list, head, ARRAY_LEN(head)) ||
		    head[LIST_LENGTH] < MIN_SLOTS || head[LIST_LENGTH] > MAX_LINKS)
			return 0;

		if (id < head[LIST_LENGTH]) {
			uint64_t slot[SLOT_WORDS];
			uint64_t addr = list + (LIST_SLOTS + id * SLOT_WORDS) * memory->word_size;
			return memory_read_words(memory, addr, slot, SLOT_WORDS) &&
					       slot[SLOT_LINK] == query->link_addr
				       ? slot[SLOT_GENERATION]
				       : 0;
		}
		id -= head[LIST_LENGTH];
		list = head[LIST_NEXT];
	}
	return 0;
}

/* One of the last words of _rtld_global points to the list. Returns 0 if none does. */
static uint64_t generation_of(const struct tls_query *query, struct addr_range globals, uint64_t id)
{
	size_t word_size = query->memory.word_size;
	uint64_t words[MAX_GLOBAL_WORDS];
	size_t count = MIN((globals.end - globals.start) / word_size, ARRAY_LEN(words));
	count = memory_read_some_words(&query->memory, globals.end - count * word_size, words,
				       count);

	uint64_t generation = 0;
	while (generation == 0 && count > 0)
		generation = generation_in(query, words[--count], id);
	return generation;
}

/* An entry of glibc's dtv has two words. Entry -1 is its length, and entry 0 its generation. */
static int glibc_dynamic_block(const struct tls_query *query, struct addr_range globals,
			       uint64_t dtv, uint64_t id, uint64_t *block)
{
	uint64_t length;
	uint64_t seen;
	int error = read_word(query, dtv, -2, &length);
	if (error == 0)
		error = read_word(query, dtv, 0, &seen);
	if (error != 0)
		return error;
	if (id > length)
		return fail_unallocated(query);

	error = read_word(query, dtv, 2 * (int64_t)id, block);
	if (error != 0)
		return error;
	if (*block == 0 || *block == negative(query, 1))
		return fail_unallocated(query);

	/* Until it catches up, the thread keeps the block of the library that last had this id. */
	uint64_t generation = generation_of(query, globals, id);
	if (generation == 0)
		return fail_records(query);
	return seen >= generation ? 0 : fail_unallocated(query);
}

int glibc_tls_block(const struct tls_query *query, struct addr_range globals, uint64_t *block)
{
	const GElf_Phdr *segment = query->segment;
	const uint64_t known[] = { query->bias + segment->p_vaddr, segment->p_filesz,
				   segment->p_memsz, segment->p_align,
				   segment->p_vaddr & (MAX(segment->p_align, 1) - 1) };
	struct placement placement;
	uint64_t dtv;
	int error = find_placement(query, known, ARRAY_LEN(known), &placement);
	if (error == 0)
		error = find_dtv(query, &dtv);
	if (error != 0)
		return error;

	/* Versions have used 0 and -1 for "undecided", and 1, -1 and -2 for "dynamic". */
	if (placement.offset <= 1 || placement.offset >= negative(query, 2))
		return glibc_dynamic_block(query, globals, dtv, placement.id, block);

	/* Code reaches static TLS without the dtv, which may therefore be behind. */
	*block = query->abi->static_block(query->thread_pointer, placement.offset);
	return 0;
}

/* musl unloads nothing, so no entry is stale. Entry 0 is the length. */
int musl_tls_block(const struct tls_query *query, uint64_t *block)
{
	const GElf_Phdr *segment = query->segment;
	const uint64_t known[] = { query->bias + segment->p_vaddr, segment->p_filesz,
				   segment->p_memsz, segment->p_align };
	struct placement placement;
	uint64_t dtv;
	uint64_t length;
	int error = find_placement(query, known, ARRAY_LEN(known), &placement);

	/* The first versions had the two words in the other order. */
	if (error == 0 && placement.offset < placement.id)
		return fail_records(query);
	if (error == 0)
		error = find_dtv(query, &dtv);
	if (error == 0)
		error = read_word(query, dtv, 0, &length);
	if (error != 0)
		return error;
	if (placement.id > length)
		return fail_unallocated(query);

	error = read_word(query, dtv, (int64_t)placement.id, block);
	return error == 0 && *block == 0 ? fail_unallocated(query) : error;
}
