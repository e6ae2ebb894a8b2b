/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Copying a target's memory in BPF, to the same effect as control/copier.c.
 *
 * A record with items is too large for a program's stack, and the ring gives room of a fixed size
 * only. So it is put together in a draft. A program may sleep or be preempted, so a draft belongs
 * to no processor, but is taken from a pool. R6 points to it in all the code that is emitted here.
 *
 * The state of each loop is in the draft too. The verifier does not track values there, so it goes
 * through a loop's body once. On the stack, Linux 6.1 would take the first values for constants.
 */
#ifndef TRACE_KERNEL_DRAFT_H
#define TRACE_KERNEL_DRAFT_H

#include "trace/kernel/program.h"

/* A `struct raw_record` follows it. */
struct draft {
	uint32_t is_taken;
	uint32_t key;
	uint64_t unread; /* a bit for each source that has run into memory that cannot be read */

	struct {
		uint64_t args[PROC_MAX_ARGS];
		uint64_t result;
		uint64_t due; /* a bit for each argument that is to be copied now */
		uint32_t plan_index;
		uint32_t pointer_size;
	} call;

	struct {
		uint64_t source;
		uint64_t budget; /* how many bytes it may still take */
		uint64_t max;
		uint64_t array; /* these three are for a list */
		uint64_t count;
		uint64_t total;
	} value;

	struct {
		uint64_t addr;
		uint64_t size; /* of all that there is, unless it is a string */
		uint64_t is_string;
		uint64_t wanted;
		uint64_t got;
		uint64_t end;
	} item;
};

#define DRAFT(member) MEMBER(R6, struct draft, member)
#define DRAFT_RECORD  plus(R6, sizeof(struct draft))

/* No record is larger before its stack is added. */
#define MAX_COPIED (MAX_BEFORE_STACK + KIB)

size_t draft_size(const struct draft_pool *pool);

/* Creates the map of a pool whose other members are set. */
int draft_pool_init(struct draft_pool *pool);

/* Takes a draft and copies a record into it. If none is free, it counts a drop, and jumps. */
void emit_begin_draft(struct assembler *a, struct term record, size_t size, struct label dropped);

/* Writes the draft's record to the ring, and gives the draft back. */
void emit_end_draft(struct assembler *a);

/* Adds the string at `addr`, for a site's value. */
void emit_add_string(struct assembler *a, size_t source, struct term addr, size_t max);

/* Adds the copies that the draft's `call` asks for. Its plan starts with a `struct syscall_plan`.
 */
void emit_add_arguments(struct assembler *a);

/* Adds the registers and the stack, or sets the variable `must_hold` if the stack is left out. */
void emit_add_stack(struct assembler *a, struct term must_hold);

/* Instead of a stack that was left out, adds as much from its near end as one copy may have. */
void emit_add_part_of_stack(struct assembler *a);

#endif
