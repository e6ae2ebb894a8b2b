/* SPDX-License-Identifier: BSD-2-Clause */
#include "target/link_map.h"

#include <inttypes.h>

#include "base/error.h"

#define MAX_NAMESPACES 256 /* glibc has 16 */

/* The words of `struct r_debug`. Version 2, from glibc 2.35, chains one for each namespace. */
enum {
	R_VERSION,
	R_MAP,
	R_BRK,
	R_STATE,
	R_LDBASE,
	R_NEXT,
};

enum {
	RT_CONSISTENT,
	RT_ADD,
	RT_DELETE
};

/* The words of `struct link_map` */
enum {
	L_ADDR,
	L_NAME,
	L_LD,
	L_NEXT,
	L_PREV,
	LINK_WORDS
};

struct scope {
	uint64_t addr;
	uint64_t first_link;
	uint64_t next;
	rd_state_e state;
};

static bool read_namespace(const struct memory *memory, uint64_t addr, struct scope *scope)
{
	uint64_t words[R_NEXT];
	if (addr == 0 || !memory_read_words(memory, addr, words, R_NEXT))
		return false;

	/* Both are ints, with padding after them on a 64-bit target. */
	uint32_t version = (uint32_t)words[R_VERSION];
	uint32_t state = (uint32_t)words[R_STATE];
	*scope = (struct scope){ .addr = addr, .first_link = words[R_MAP], .state = RD_CONSISTENT };
	if (state != RT_CONSISTENT)
		scope->state = state == RT_DELETE ? RD_DELETE : RD_ADD;
	if (version >= 2)
		memory_read_words(memory, addr + R_NEXT * memory->word_size, &scope->next, 1);
	return version != 0;
}

rd_state_e link_map_state(const struct memory *memory, uint64_t r_debug_addr)
{
	struct scope scope = { .next = r_debug_addr, .state = RD_NOSTATE };
	for (unsigned i = 0; i < MAX_NAMESPACES; i++) {
		struct scope next;
		if (!read_namespace(memory, scope.next, &next))
			break;
		scope = next;
		if (scope.state != RD_CONSISTENT)
			break;
	}
	return scope.state;
}

bool link_map_base_is_changing(const struct memory *memory, uint64_t r_debug_addr)
{
	struct scope scope;
	return read_namespace(memory, r_debug_addr, &scope) && scope.state != RD_CONSISTENT;
}

/*
 * Reads one namespace's list. Each entry must point back at the one before it, which ends any
 * cycle.
 */
static int walk(const struct memory *memory, const struct scope *scope, unsigned lmid,
		link_vector *links)
{
	for (uint64_t previous = 0, addr = scope->first_link; addr != 0;) {
		uint64_t words[LINK_WORDS];
		if (!memory_read_words(memory, addr, words, LINK_WORDS) ||
		    words[L_PREV] != previous)
			return fail(ENOEXEC, "the link map is damaged at %#" PRIx64, addr);
		if (links->count == MAX_LINKS)
			return fail(ENOEXEC, "the link map has more than %d entries", MAX_LINKS);

		struct link link = { words[L_ADDR], words[L_NAME], words[L_LD],
				     lmid,	    addr,	   scope->addr };
		int error = VECTOR_PUSH(links, link);
		if (error < 0)
			return error;
		previous = addr;
		addr = words[L_NEXT];
	}
	return 0;
}

/* Leaves the last namespace that it came to in `*scope`. */
static int walk_namespaces(const struct memory *source, struct scope *scope, bool only_consistent,
			   link_vector *links)
{
	struct buffered_memory buffered;
	buffered_memory_init(&buffered, source);
	const struct memory *memory = &buffered.memory;

	int error = 0;
	for (unsigned lmid = 0; error == 0 && scope->next != 0; lmid++) {
		if (lmid == MAX_NAMESPACES || !read_namespace(memory, scope->next, scope))
			return lmid == 0 ? -ENOENT
					 : fail(ENOEXEC, "the link map of namespace %u is damaged",
						lmid);
		if (only_consistent && scope->state != RD_CONSISTENT)
			break;
		error = walk(memory, scope, lmid, links);
	}
	return error;
}

int link_map_read(const struct memory *memory, uint64_t r_debug_addr, link_vector *links)
{
	struct scope scope = { .next = r_debug_addr };
	int error = walk_namespaces(memory, &scope, true, links);
	if (error != -ENOMEM && error != -ENOENT &&
	    (scope.state != RD_CONSISTENT || link_map_state(memory, r_debug_addr) != RD_CONSISTENT))
		return fail(EAGAIN, "the loader is changing the link map");
	return error;
}

int link_map_read_as_is(const struct memory *memory, uint64_t r_debug_addr, link_vector *links)
{
	return walk_namespaces(memory, &(struct scope){ .next = r_debug_addr }, false, links);
}
