/* SPDX-License-Identifier: BSD-2-Clause */
/* Searching a process's memory for copies of our traps, before we let it go. */
#include <fcntl.h>

#include "control/controller/copies.h"

/* Data may hold anything, so a match there needs a higher score than in code. */
#define ENOUGH_IN_DATA 12

/* The process is stopped during the search, so only this much of its data is searched. */
#define DATA_BYTES (64 * MIB)

/* Forks may come often, so all children share an allowance, which grows back with time. */
#define CHILD_DATA_BYTES   (16 * MIB)
#define CHILD_BYTES_PER_MS (16 * KIB)

/* Address space that is not in use is passed about this many times as fast. */
#define SPACE_PER_BYTE 256

/* Reading shared memory allocates it. Without a page map, only this much of a mapping is. */
#define SHARED_BYTES_UNSEEN (16 * MIB)

/* Linkers and JITs fill the gap up to this with traps. */
#define FUNCTION_ALIGNMENT 16

#define KEY_AFTER   6
#define KEY_BEFORE  5
#define BUCKETS	    65536
#define CHUNK_PAGES 64
#define CHUNK_SIZE  (CHUNK_PAGES * (size_t)FREESTANDING_PAGE_SIZE)

struct debug_search {
	struct controller *c;
	struct tracee tracee;
	int pagemap;	    /* or a negative errno */
	int parent_pagemap; /* a fork does not copy the page tables of shared memory */
	struct map_entry mapping;
	uint64_t writable_start; /* of the mapping through which a shared one is written */
	bool at_detach;		 /* or else it is of a child */
	bool any_vanished;
	bool needs_held_task;
	size_t data_bytes_left;
	uint64_t data_space_left;
	unsigned char bytes[CHUNK_SIZE];

	/*
	 * The originals by the code after them, and those that end a function by the code before
	 * them too. Slot N has the entries 2N and 2N + 1. A link is the number of an entry, plus
	 * one.
	 */
	uint32_t buckets[BUCKETS];
	struct indexed {
		uint32_t key;
		uint32_t next;
	} entries[];
};

enum side {
	AFTER,
	BEFORE,
	SIDES
};

/* Hashes the bytes next to a trap; after it, only as far as the function is sure to go. */
static uint32_t key_of(const unsigned char *trap, enum side side)
{
	uint64_t bytes = side;
	for (ptrdiff_t i = 1; side == BEFORE && i <= KEY_BEFORE; i++)
		bytes = bytes << 8 | trap[-i];
	for (ptrdiff_t i = 1;
	     side == AFTER && i <= KEY_AFTER && (i < 3 || trap[i - 1] != RETURN_BYTE); i++)
		bytes = bytes << 8 | trap[i];
	return (uint32_t)((bytes * 0x9e3779b97f4a7c15U) >> 32);
}

static const unsigned char *trap_in(const struct code_sample *sample)
{
	return (const unsigned char *)sample + CODE_BEFORE;
}

/* The search goes backwards, so it finds other traps still before this one, and gone after it. */
static struct code_sample as_search_finds_it(const struct controller *c,
					     const struct breakpoint *original)
{
	struct code_sample code = original->code;
	for (size_t i = 0; ends_function(original) && i < CODE_BEFORE; i++) {
		const struct breakpoint *other =
			breakpoint_find(c, original->addr - CODE_BEFORE + i);
		if (other != NULL && other->had_trap)
			code.before[i] = TRAP_BYTE;
	}
	return code;
}

static void add_to_index(struct debug_search *search, const struct breakpoint *original)
{
	struct code_sample code = as_search_finds_it(search->c, original);
	for (enum side side = AFTER; side <= (ends_function(original) ? BEFORE : AFTER); side++) {
		uint32_t key = key_of(trap_in(&code), side);
		uint32_t number =
			(uint32_t)(original - search->c->breakpoints.slots) * SIDES + side;
		search->entries[number] = (struct indexed){ key, search->buckets[key % BUCKETS] };
		search->buckets[key % BUCKETS] = number + 1;
	}
	search->any_vanished |= original->vanished;
}

/* Gives the first link from `link` on that has the key, or 0. */
static uint32_t find_key(const struct debug_search *search, uint32_t link, uint32_t key)
{
	while (link != 0 && search->entries[link - 1].key != key)
		link = search->entries[link - 1].next;
	return link;
}

static uint32_t first_with_key(const struct debug_search *search, uint32_t key)
{
	return find_key(search, search->buckets[key % BUCKETS], key);
}

/* No thread has shown the byte to be a trap, and not an instruction's last, so more must agree. */
static struct match match_strictly(const struct debug_search *search, uint64_t addr,
				   const struct code_sample *found, bool only_vanished)
{
	bool may_end_padding = (addr + 1) % FUNCTION_ALIGNMENT == 0;
	struct match best = { 0 };
	for (enum side side = AFTER; side < SIDES; side++) {
		uint32_t key = key_of(trap_in(found), side);
		for (uint32_t link = first_with_key(search, key); link != 0;
		     link = find_key(search, search->entries[link - 1].next, key)) {
			const struct breakpoint *slot =
				&search->c->breakpoints.slots[(link - 1) / SIDES];
			struct similarity similarity = copy_compare(search->c, slot, found);
			bool sure = similarity.sure || (similarity.trampoline && !may_end_padding);
			if (sure && (slot->vanished || !only_vanished))
				copy_consider(&best, slot, similarity);
		}
	}
	return search->mapping.executable || best.score >= ENOUGH_IN_DATA ? best
									  : (struct match){ 0 };
}

/* Gives the byte that belongs at `addr`. */
static unsigned char clean_at(struct debug_search *search, uint64_t addr)
{
	const struct map_entry *mapping = &search->mapping;
	struct code_sample found;
	if (tracee_sample(search->tracee, addr, &found) < 0)
		return TRAP_BYTE;
	bool file_code = maps_file_privately(mapping) &&
			 (search->pagemap < 0 || copy_page_has_originals(search->c, addr));
	struct match match = { .original =
				       file_code ? NULL : copy_in_place(search->c, addr, &found) };
	if (match.original == NULL)
		match = match_strictly(search, addr, &found, file_code);
	if (match.original == NULL)
		return TRAP_BYTE;

	int error = copy_remove_trap(search->c, search->tracee, mapping, addr, match);

	/* A child's shared memory is its parent's too. */
	uint64_t origin = copy_origin(match.original);
	if (error == 0 && mapping->shared && !search->at_detach &&
	    breakpoint_is_wanted(breakpoint_find(search->c, origin)))
		report_failure(search->c, FAILURE_NOT_DUPLICATED, origin);
	search->needs_held_task |= error == -EAGAIN;
	return error == 0 ? match.original->code.first : TRAP_BYTE;
}

/* A JIT may fill megabytes with traps of its own. */
static bool may_be_copy(const struct debug_search *search, const unsigned char *trap)
{
	bool filled_after = trap[1] == TRAP_BYTE && trap[2] == TRAP_BYTE;
	bool filled_before = trap[-1] == TRAP_BYTE && trap[-2] == TRAP_BYTE;
	return (!filled_after && first_with_key(search, key_of(trap, AFTER)) != 0) ||
	       (!filled_before && first_with_key(search, key_of(trap, BEFORE)) != 0);
}

/* Goes backwards, so that the bytes after a trap are clean. Those at either end have no key. */
static void clean_run(struct debug_search *search, uint64_t addr, size_t size)
{
	long got = tracee_read(search->tracee, addr, search->bytes, size);
	for (long i = got; i-- > 0;) {
		unsigned char *at = &search->bytes[i];
		if (*at != TRAP_BYTE)
			continue;
		if (i < KEY_BEFORE || got - i <= KEY_AFTER || may_be_copy(search, at) ||
		    (search->mapping.executable &&
		     breakpoint_find(search->c, addr + (uint64_t)i) != NULL))
			*at = clean_at(search, addr + (uint64_t)i);
	}
}

/* A copy can lie only in a page that has been written, be it through another mapping. */
static void find_written(const struct debug_search *search, uint64_t addr, size_t count,
			 bool written[CHUNK_PAGES])
{
	const struct map_entry *mapping = &search->mapping;
	uint64_t offset = addr - mapping->start;
	uint64_t pages[CHUNK_PAGES] = { 0 };
	uint64_t others[CHUNK_PAGES] = { 0 };
	pagemap_read(mapping->shared ? search->parent_pagemap : search->pagemap, addr, pages,
		     count);
	if (mapping->shared)
		pagemap_read(search->parent_pagemap, search->writable_start + offset, others,
			     count);

	for (size_t i = 0; i < count; i++) {
		if (search->pagemap < 0)
			written[i] = !mapping->shared || offset < SHARED_BYTES_UNSEEN;
		else
			written[i] = mapping->shared ? page_is_in_use(pages[i] | others[i])
						     : page_is_written(pages[i]);
	}
}

static void clean_chunk(struct debug_search *search, uint64_t addr, size_t count)
{
	bool written[CHUNK_PAGES];
	find_written(search, addr, count, written);
	for (size_t first = 0, end = 0; first < count; first = ++end) {
		while (end < count && written[end])
			end++;
		size_t size = (end - first) * FREESTANDING_PAGE_SIZE;
		if (!search->mapping.executable) {
			size = MIN(size, search->data_bytes_left);
			search->data_bytes_left -= size;
		}
		if (size > 0)
			clean_run(search, addr + first * FREESTANDING_PAGE_SIZE, size);
	}
}

static bool is_worth_searching(struct debug_search *search)
{
	const struct map_entry *mapping = &search->mapping;
	if (mapping->executable)
		return !maps_file_privately(mapping) || search->pagemap >= 0 ||
		       search->any_vanished;

	uint64_t size = mapping->end - mapping->start;
	bool was_writable = mapping->writable || (mapping->readable && mapping->inode == 0);
	if (mapping->shared || !was_writable || size > search->data_space_left)
		return false;
	search->data_space_left -= size;
	return true;
}

static void clean_mapping(struct debug_search *search)
{
	const struct map_entry *mapping = &search->mapping;
	if (mapping->shared)
		search->writable_start =
			copy_writable_addr(search->tracee.tid, mapping, mapping->start);
	for (uint64_t addr = mapping->start;
	     addr < mapping->end && (mapping->executable || search->data_bytes_left > 0);
	     addr += CHUNK_SIZE)
		clean_chunk(search, addr,
			    MIN(mapping->end - addr, CHUNK_SIZE) / FREESTANDING_PAGE_SIZE);
}

static size_t child_allowance(const struct controller *c)
{
	uint64_t now = clock_ms();
	uint64_t owed_ms = MAX(c->breakpoints.search_refilled_ms, now) - now;
	return CHILD_DATA_BYTES - owed_ms * CHILD_BYTES_PER_MS;
}

/* Our own traps are out already, and the process is stopped. */
bool copies_clean(struct controller *c, struct tracee tracee, bool at_detach)
{
	if (!c->breakpoints.any_had_trap || tracee.tid == 0)
		return true;
	size_t size = sizeof(struct debug_search) +
		      c->breakpoints.capacity * SIDES * sizeof(struct indexed);
	struct debug_search *search = block_create(size);
	if (search == NULL) {
		report_failure(c, FAILURE_TRAP_LEFT, 0);
		return true;
	}
	search->c = c;
	search->tracee = tracee;
	search->at_detach = at_detach;
	search->pagemap = proc_file_open(tracee.tid, "pagemap", O_RDONLY);
	search->parent_pagemap = proc_file_open(tracee_of(c).tid, "pagemap", O_RDONLY);
	size_t allowed = at_detach ? DATA_BYTES : child_allowance(c);
	search->data_bytes_left = allowed;
	search->data_space_left = allowed * SPACE_PER_BYTE;
	FOR_EACH_BREAKPOINT(slot, &c->breakpoints)
		if (is_original(slot))
			add_to_index(search, slot);

	struct maps_file maps;
	for (maps_file_open(&maps, tracee.tid); maps_file_next(&maps, &search->mapping);)
		if (search->mapping.start < FREESTANDING_ADDR_LIMIT && is_worth_searching(search))
			clean_mapping(search);
	SYS(close, search->pagemap);
	SYS(close, search->parent_pagemap);
	size_t left = MIN(search->data_bytes_left, search->data_space_left / SPACE_PER_BYTE);
	if (!at_detach)
		c->breakpoints.search_refilled_ms =
			clock_ms() + (CHILD_DATA_BYTES - left) / CHILD_BYTES_PER_MS;
	bool done = !search->needs_held_task;
	block_destroy(search, size);
	return done;
}
