/* SPDX-License-Identifier: BSD-2-Clause */
#include "unwind/step.h"

#include "unwind/expression.h"

static enum step_result read_word(const struct unwind_state *state, uint64_t addr, uint64_t *word)
{
	size_t word_size = state->abi->word_size;
	const unsigned char *bytes = state_bytes(state, state_wrap(state, addr), word_size);
	if (bytes == NULL)
		return STEP_UNREADABLE;
	*word = load_word(bytes, word_size);
	return STEP_DONE;
}

static enum step_result add_to_register(const struct unwind_state *state, unsigned number,
					uint64_t offset, uint64_t *value)
{
	if (!state_knows(state, number))
		return STEP_NO_RULE;
	*value = state_wrap(state, state->regs.dwarf[number] + offset);
	return STEP_DONE;
}

static enum step_result evaluate(const struct unwind_state *state, const struct unwind_rule *rule,
				 const struct rule_location *location, uint64_t *value)
{
	const unsigned char *code = (const unsigned char *)rule + location->offset;
	const uint64_t *first = location != &rule->cfa ? &state->cfa : NULL;
	return expression_evaluate(state, code, location->expression_size, first, value);
}

static enum step_result value_of(const struct unwind_state *state, const struct unwind_rule *rule,
				 const struct rule_location *location, uint64_t *value)
{
	uint64_t offset = (uint64_t)location->offset;
	enum step_result result;
	switch (location->kind) {
	case LOCATION_SAVED:
		return read_word(state, state->cfa + offset, value);
	case LOCATION_POPPED:
		result = read_word(state, state->cfa + offset, value);
		return result == STEP_DONE ? result
					   : add_to_register(state, location->number, 0, value);
	case LOCATION_CFA_OFFSET:
		*value = state_wrap(state, state->cfa + offset);
		return STEP_DONE;
	case LOCATION_REGISTER:
		return add_to_register(state, location->base, offset, value);
	case LOCATION_SAVED_AT_EXPRESSION:
		result = evaluate(state, rule, location, value);
		return result == STEP_DONE ? read_word(state, *value, value) : result;
	default:
		return evaluate(state, rule, location, value);
	}
}

/* A register that cannot be restored is merely lost, unless the next frame depends on it. */
static enum step_result restore_registers(const struct unwind_state *state,
					  const struct unwind_rule *rule, struct proc_regs *caller)
{
	*caller = state->regs;
	caller->known &= rule->unchanged;
	caller->dwarf[state->abi->sp] = state->cfa;
	for (size_t i = 0; i < rule->count; i++) {
		const struct rule_location *location = &rule->registers[i];
		unsigned number = location->number;
		enum step_result result = value_of(state, rule, location, &caller->dwarf[number]);
		if (result == STEP_DONE)
			caller->known |= REGISTER_BIT(number);
		else if (number == rule->return_register || number == state->abi->sp)
			return result;
	}
	return (caller->known & REGISTER_BIT(rule->return_register)) != 0 ? STEP_DONE
									  : STEP_NO_RULE;
}

enum step_result unwind_step_general(struct unwind_state *state, const struct unwind_rule *rule)
{
	uint64_t cfa = PROC_UNKNOWN;
	enum step_result result = value_of(state, rule, &rule->cfa, &cfa);
	state->cfa = result == STEP_DONE ? cfa : PROC_UNKNOWN;
	if (rule->kind == FRAME_OUTERMOST)
		return STEP_OUTERMOST;

	struct proc_regs caller;
	if (result == STEP_DONE)
		result = restore_registers(state, rule, &caller);
	if (result != STEP_DONE)
		return result;
	state->regs = caller;
	state_set_pc_and_sp(state, caller.dwarf[rule->return_register],
			    caller.dwarf[state->abi->sp]);
	return STEP_DONE;
}
