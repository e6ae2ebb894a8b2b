/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Rules for a function that has no unwind data, but whose extent is known. All paths from its entry
 * are followed, and what they have pushed on the way to an instruction is the frame there.
 */
#ifndef UNWIND_PROLOGUE_H
#define UNWIND_PROLOGUE_H

#include "elf/image.h"
#include "unwind/rule.h"

struct prologue_query {
	const struct image *image;
	uint64_t vaddr; /* of the function */
	uint64_t size;
	bool may_end_earlier; /* so code that no path reaches may be another function's */
	uint64_t preserved;   /* the registers that its callers and callees treat as callee-saved */
};

/* The rules of all of a function's instructions. It never changes. */
struct function_rules {
	uint64_t vaddr;
	VECTOR(struct rule_run {
		uint32_t offset;   /* in the function; it reaches to the next run */
		uint32_t position; /* of its rule in `words`, or UINT32_MAX if there is none */
	}) runs;
	VECTOR(uint64_t) words;
};

/* Only a shortage is a failure. */
int function_rules_create(const struct frame_abi *abi, const struct prologue_query *query,
			  struct function_rules **rules);
void function_rules_destroy(struct function_rules *rules);

/* Returns NULL if the code does not tell. The rule of a call holds until that returns. */
const struct unwind_rule *function_rules_at(const struct function_rules *rules, uint64_t vaddr);

#endif
