/* SPDX-License-Identifier: BSD-2-Clause */
/* Searching a process's memory for copies of our traps, before we let it go. */
#include <fcntl.h>

#include "control/controller/copies.h"

/* Data may hold anything, so a match there needs a higher score than in code. */
#define ENOUGH_IN_DATA 12

/* The process is stopped during the search, so only this much of its data is searched. */
#define DATA_BYTES (64 * MIB)

/* Forks may come often, so all children share a budget, which refills with time. */
#define CHILD_DATA_BYTES   (16 * MIB)
#define CHILD_BYTES_PER_MS (16 * KIB)

/* Unused address space is skipped about this many times as fast as data is searched. */
#define SPACE_PER_BYTE 256

/* Reading shared memory allocates it, so without a page map only this much of it is read. */
#define SHARED_BYTES_UNSEEN (16 * MIB)

/* How many units of code on each side of a trap make its key in the index. */
#define KEY_AFTER  howmany(6, TRAP_SIZE)
#define KEY_BEFORE howmany(5, TRAP_SIZE)
#define BUCKETS	   65536

/* Memory is read in pieces of this size, which is a multiple of any page size. */
#define CHUNK_SIZE	(256 * KIB)
#define MAX_CHUNK_PAGES (CHUNK_SIZE / MIN_PAGE_SIZE)

struct copy_search {
	struct traced_process *p;
	struct tracee tracee;
	size_t page_size;
	int pagemap;	    /* or a negative errno */
	int parent_pagemap; /* a fork does not copy the page tables of shared memory */
	struct map_entry mapping;
	uint64_t writable_start; /* of the mapping through which a shared one is written */
	bool at_detach;		 /* or else it is of a child */
	bool any_vanished;
	bool needs_held_task;
	size_t data_bytes_left;
	uint64_t data_space_left;
	code_unit chunk[CHUNK_SIZE / TRAP_SIZE];

	/*
	 * A hash table of the originals by the code after them, and of those that end a function
	 * also by the code before them. Breakpoint slot N has the entries 2N and 2N + 1. A link is
	 * the number of an entry, plus one.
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

/* Hashes the code on one side of a trap. What follows a return may be another function's. */
static uint32_t key_of(const code_unit *trap, enum side side)
{
	uint64_t key = side;
	for (size_t i = 1; side == BEFORE && i <= KEY_BEFORE; i++)
		key = key << 8 ^ *(trap - i);
	for (size_t i = 1;
	     side == AFTER && i <= KEY_AFTER && (i < 3 || trap[i - 1] != RETURN_INSTRUCTION); i++)
		key = key << 8 ^ trap[i];
	return (uint32_t)((key * 0x9e3779b97f4a7c15U) >> 32);
}

static const code_unit *trap_in(const struct code_sample *sample)
{
	return (const code_unit *)sample + UNITS_BEFORE;
}

/*
 * Returns an original's code as the search would find it in a copy. The search goes backwards, so
 * other traps before this one are still in, and those after it are out.
 */
static struct code_sample as_search_finds_it(const struct traced_process *p,
					     const struct breakpoint *original)
{
	struct code_sample code = original->code;
	for (size_t i = 0; ends_function(original) && i < UNITS_BEFORE; i++) {
		const struct breakpoint *other =
			breakpoint_find(p, original->addr - BYTES_BEFORE + i * TRAP_SIZE);
		if (other != NULL && other->had_trap)
			code.before[i] = TRAP_INSTRUCTION;
	}
	return code;
}

static void add_to_index(struct copy_search *search, const struct breakpoint *original)
{
	struct code_sample code = as_search_finds_it(search->p, original);
	for (enum side side = AFTER; side <= (ends_function(original) ? BEFORE : AFTER); side++) {
		uint32_t key = key_of(trap_in(&code), side);
		uint32_t number =
			(uint32_t)(original - search->p->vm->breakpoints.slots) * SIDES + side;
		search->entries[number] = (struct indexed){ key, search->buckets[key % BUCKETS] };
		search->buckets[key % BUCKETS] = number + 1;
	}
	search->any_vanished |= original->vanished;
}

/* Gives the first link from `link` on that has the key, or 0. */
static uint32_t find_key(const struct copy_search *search, uint32_t link, uint32_t key)
{
	while (link != 0 && search->entries[link - 1].key != key)
		link = search->entries[link - 1].next;
	return link;
}

static uint32_t first_with_key(const struct copy_search *search, uint32_t key)
{
	return find_key(search, search->buckets[key % BUCKETS], key);
}

/*
 * Finds the original of a possible trap. It may be merely part of an instruction, so more of the
 * code must agree than for a trap that a thread has hit.
 */
static struct match match_strictly(const struct copy_search *search, uint64_t addr,
				   const struct code_sample *found, bool only_vanished)
{
	bool may_end_padding = (addr + TRAP_SIZE) % FUNCTION_ALIGNMENT == 0;
	struct match best = { 0 };
	for (enum side side = AFTER; side < SIDES; side++) {
		uint32_t key = key_of(trap_in(found), side);
		for (uint32_t link = first_with_key(search, key); link != 0;
		     link = find_key(search, search->entries[link - 1].next, key)) {
			const struct breakpoint *slot =
				&search->p->vm->breakpoints.slots[(link - 1) / SIDES];
			struct similarity similarity = copy_compare(search->p, slot, found);
			bool matches_search = similarity.matches_search ||
					      (similarity.trampoline && !may_end_padding);
			if (matches_search && (slot->vanished || !only_vanished))
				copy_consider(&best, slot, similarity);
		}
	}
	return search->mapping.executable || best.score >= ENOUGH_IN_DATA ? best
									  : (struct match){ 0 };
}

/* Removes the trap at `addr` if it is a copy. Returns the code that is there afterwards. */
static code_unit clean_at(struct copy_search *search, uint64_t addr)
{
	const struct map_entry *mapping = &search->mapping;
	struct code_sample found;
	if (tracee_sample(search->tracee, addr, &found) < 0)
		return TRAP_INSTRUCTION;
	bool file_code = maps_file_privately(mapping) &&
			 (search->pagemap < 0 || copy_page_has_originals(search->p, addr));
	struct match match = { .original =
				       file_code ? NULL : copy_in_place(search->p, addr, &found) };
	if (match.original == NULL)
		match = match_strictly(search, addr, &found, file_code);
	if (match.original == NULL)
		return TRAP_INSTRUCTION;

	int error = copy_remove_trap(search->p, search->tracee, mapping, addr, match);

	/* A child's shared memory is its parent's too. */
	uint64_t origin = copy_origin(match.original);
	if (error == 0 && mapping->shared && !search->at_detach &&
	    breakpoint_is_wanted(breakpoint_find(search->p, origin)))
		report_failure(search->p, FAILURE_NOT_DUPLICATED, origin);
	search->needs_held_task |= error == -EAGAIN;
	return error == 0 ? match.original->code.first : TRAP_INSTRUCTION;
}

/* A quick test by the index. A JIT may fill megabytes with traps of its own. */
static bool may_be_copy(const struct copy_search *search, const code_unit *trap)
{
	bool filled_after = trap[1] == TRAP_INSTRUCTION && trap[2] == TRAP_INSTRUCTION;
	bool filled_before = trap[-1] == TRAP_INSTRUCTION && trap[-2] == TRAP_INSTRUCTION;
	return (!filled_after && first_with_key(search, key_of(trap, AFTER)) != 0) ||
	       (!filled_before && first_with_key(search, key_of(trap, BEFORE)) != 0);
}

/*
 * Cleans a run of written pages. It goes backwards, so that the code after each trap is clean
 * already. A trap near either end of the run has no complete key, and is always examined.
 */
static void clean_run(struct copy_search *search, uint64_t start, size_t size)
{
	long got = tracee_read(search->tracee, start, search->chunk, size);
	size_t count = (size_t)MAX(got, 0) / TRAP_SIZE;
	for (size_t i = count; i-- > 0;) {
		code_unit *at = &search->chunk[i];
		if (*at != TRAP_INSTRUCTION)
			continue;
		uint64_t addr = start + i * TRAP_SIZE;
		if (i < KEY_BEFORE || count - i <= KEY_AFTER || may_be_copy(search, at) ||
		    (search->mapping.executable && breakpoint_find(search->p, addr) != NULL))
			*at = clean_at(search, addr);
	}
}

/* A copy can lie only in a page that has been written, perhaps through another mapping. */
static void find_written(const struct copy_search *search, uint64_t addr, size_t count,
			 bool written[MAX_CHUNK_PAGES])
{
	const struct map_entry *mapping = &search->mapping;
	uint64_t offset = addr - mapping->start;
	uint64_t pages[MAX_CHUNK_PAGES] = { 0 };
	uint64_t others[MAX_CHUNK_PAGES] = { 0 };
	pagemap_read(mapping->shared ? search->parent_pagemap : search->pagemap,
		     addr / search->page_size, pages, count);
	if (mapping->shared)
		pagemap_read(search->parent_pagemap,
			     (search->writable_start + offset) / search->page_size, others, count);

	for (size_t i = 0; i < count; i++) {
		if (search->pagemap < 0)
			written[i] = !mapping->shared || offset < SHARED_BYTES_UNSEEN;
		else
			written[i] = mapping->shared ? page_is_in_use(pages[i] | others[i])
						     : page_is_written(pages[i]);
	}
}

static void clean_chunk(struct copy_search *search, uint64_t addr, size_t count)
{
	bool written[MAX_CHUNK_PAGES];
	find_written(search, addr, count, written);
	for (size_t first = 0, end = 0; first < count; first = ++end) {
		while (end < count && written[end])
			end++;
		size_t size = (end - first) * search->page_size;
		if (!search->mapping.executable) {
			size = MIN(size, search->data_bytes_left);
			search->data_bytes_left -= size;
		}
		if (size > 0)
			clean_run(search, addr + first * search->page_size, size);
	}
}

static bool is_worth_searching(struct copy_search *search)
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

static void clean_mapping(struct copy_search *search)
{
	const struct map_entry *mapping = &search->mapping;
	if (mapping->shared)
		search->writable_start =
			copy_writable_addr(search->tracee.tid, mapping, mapping->start);
	for (uint64_t addr = mapping->start;
	     addr < mapping->end && (mapping->executable || search->data_bytes_left > 0);
	     addr += CHUNK_SIZE)
		clean_chunk(search, addr, MIN(mapping->end - addr, CHUNK_SIZE) / search->page_size);
}

static size_t child_allowance(const struct traced_process *p)
{
	uint64_t now = clock_ms();
	uint64_t owed_ms = MAX(p->vm->breakpoints.search_refilled_ms, now) - now;
	return CHILD_DATA_BYTES - owed_ms * CHILD_BYTES_PER_MS;
}

/* Our own traps are out already, and the process is stopped. */
bool copies_clean(struct traced_process *p, struct tracee tracee, bool at_detach)
{
	if (!p->vm->breakpoints.any_had_trap || tracee.tid == 0)
		return true;
	size_t size = sizeof(struct copy_search) +
		      p->vm->breakpoints.capacity * SIDES * sizeof(struct indexed);
	struct copy_search *search = block_create(size);
	if (search == NULL) {
		report_failure(p, FAILURE_TRAP_LEFT, 0);
		return true;
	}
	search->p = p;
	search->tracee = tracee;
	search->page_size = p->controller->page_size;
	search->at_detach = at_detach;
	search->pagemap = proc_file_open(tracee.tid, "pagemap", O_RDONLY);
	search->parent_pagemap = proc_file_open(tracee_of(p).tid, "pagemap", O_RDONLY);
	size_t allowed = at_detach ? DATA_BYTES : child_allowance(p);
	search->data_bytes_left = allowed;
	search->data_space_left = allowed * SPACE_PER_BYTE;
	FOR_EACH_BREAKPOINT(slot, &p->vm->breakpoints)
		if (is_original(slot))
			add_to_index(search, slot);

	struct maps_file maps;
	for (maps_file_open(&maps, tracee.tid); maps_file_next(&maps, &search->mapping);)
		if (search->mapping.start < USER_ADDR_LIMIT && is_worth_searching(search))
			clean_mapping(search);
	SYS(close, search->pagemap);
	SYS(close, search->parent_pagemap);
	size_t left = MIN(search->data_bytes_left, search->data_space_left / SPACE_PER_BYTE);
	if (!at_detach)
		p->vm->breakpoints.search_refilled_ms =
			clock_ms() + (CHILD_DATA_BYTES - left) / CHILD_BYTES_PER_MS;
	bool done = !search->needs_held_task;
	block_destroy(search, size);
	return done;
}
