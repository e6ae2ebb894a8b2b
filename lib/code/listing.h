/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The instructions of a function's parts, each part decoded from its start to its end. They are
 * read from the object's file, which has no breakpoints. Only an object that has no file is read
 * from the target's memory.
 */
#ifndef CODE_LISTING_H
#define CODE_LISTING_H

#include "arch/instruction.h"
#include "space/module.h"
#include "target/target.h"

struct code_part {
	uint64_t start_vaddr;
	uint64_t end_vaddr;
};

struct listing {
	struct target *target;
	const struct module *module;
	VECTOR(struct code_part) parts;		 /* the first starts at the entry */
	VECTOR(struct instruction) instructions; /* by vaddr */
};

/*
 * Decodes the part that starts at `vaddr`. Fails with -ENOTSUP if there is no decoder, and with
 * -ENOEXEC if its size or its bytes are not known. Call listing_deinit() also after a failure.
 */
int listing_init(struct listing *listing, struct target *target, const struct module *module,
		 uint64_t vaddr);
void listing_deinit(struct listing *listing);

/* Decodes one more part. That moves the instructions. */
int listing_add(struct listing *listing, uint64_t vaddr);

/* Reads any loaded bytes of the listing's object. */
int listing_read(const struct listing *listing, uint64_t vaddr, void *buffer, size_t size);

/* These return NULL for an address in none of its parts; listing_at() also if none starts there. */
const struct code_part *listing_part_at(const struct listing *listing, uint64_t vaddr);
const struct instruction *listing_around(const struct listing *listing, uint64_t vaddr);
const struct instruction *listing_at(const struct listing *listing, uint64_t vaddr);

/* Stores the instructions that can run next, other than by an indirect jump, and counts them. */
#define MAX_SUCCESSORS 2
size_t listing_successors(const struct listing *listing, const struct instruction *instruction,
			  const struct instruction *successors[MAX_SUCCESSORS]);

/* Whether the instruction is a direct jump or branch to an address in none of the parts. */
bool listing_jumps_out(const struct listing *listing, const struct instruction *instruction);

/* Whether it is that, a return or an indirect jump. */
bool listing_may_leave(const struct listing *listing, const struct instruction *instruction);

/* Whether any direct jump or branch of `from` goes to a place in `to` other than its entry. */
bool listing_jumps_into(const struct listing *from, const struct listing *to);

/* Fails with -ENOEXEC, and a message that ends with where `vaddr` lies. */
int listing_refuse(const struct listing *listing, uint64_t vaddr, const char *problem);

static inline uint64_t listing_entry(const struct listing *listing)
{
	return listing->parts.items[0].start_vaddr;
}

static inline size_t listing_index(const struct listing *listing,
				   const struct instruction *instruction)
{
	return (size_t)(instruction - listing->instructions.items);
}

#endif
