/* SPDX-License-Identifier: BSD-2-Clause */
/* One step up a stack: applying a rule to a frame's registers. */
#ifndef UNWIND_STEP_H
#define UNWIND_STEP_H

#include "unwind/rule.h"
#include "unwind/state.h"

/* unwind_step() for any rule. */
enum step_result unwind_step_general(struct unwind_state *state, const struct unwind_rule *rule);

/* Applies a simple rule with a single check of bounds. Returns false if anything is missing. */
static ALWAYS_INLINE bool unwind_step_simple(struct unwind_state *state,
					     const struct unwind_rule *rule)
{
	struct proc_regs *regs = &state->regs;
	if (UNLIKELY(rule->saved_size == 0 || !state_knows(state, rule->cfa.base)))
		return false;
	uint64_t cfa = regs->dwarf[rule->cfa.base] + (uint64_t)rule->cfa.offset;
	const unsigned char *saved = state_bytes(state, cfa - rule->saved_size, rule->saved_size);
	if (UNLIKELY(saved == NULL))
		return false;

	const unsigned char *at_cfa = saved + rule->saved_size;
	size_t word_size = state->abi->word_size;
	uint64_t known = regs->known & rule->unchanged;
	for (size_t i = 0, count = rule->count; i < count; i++) {
		struct rule_location location = rule->registers[i];
		regs->dwarf[location.number] = load_word(at_cfa + location.offset, word_size);
		known |= REGISTER_BIT(location.number);
	}
	regs->known = known;
	state->cfa = cfa;
	state_set_pc_and_sp(state, regs->dwarf[rule->return_register], cfa);
	return true;
}

/*
 * Replaces the registers with the caller's, if the result is STEP_DONE. Sets `state->cfa` in any
 * case. The checks that some kinds of frame need (see enum frame_kind) are left to the caller.
 */
static ALWAYS_INLINE enum step_result unwind_step(struct unwind_state *state,
						  const struct unwind_rule *rule)
{
	return LIKELY(unwind_step_simple(state, rule)) ? STEP_DONE
						       : unwind_step_general(state, rule);
}

#endif
