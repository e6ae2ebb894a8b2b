/* SPDX-License-Identifier: BSD-2-Clause */
#include "unwind/expression.h"

#include <dwarf.h>

#include "base/leb128.h"

#define MAX_DEPTH      64
#define MAX_OPERATIONS 1000 /* an expression can loop */

/* Any error fails the cursor. Operations then yield zeroes, and evaluation stops after this one. */
struct evaluator {
	const struct unwind_state *state;
	struct cursor code;
	bool read_failed;
	size_t depth;
	uint64_t stack[MAX_DEPTH];
};

static uint64_t refuse(struct evaluator *evaluator)
{
	evaluator->code.failed = true;
	return 0;
}

static void push(struct evaluator *evaluator, uint64_t value)
{
	if (evaluator->depth < MAX_DEPTH)
		evaluator->stack[evaluator->depth++] = state_wrap(evaluator->state, value);
	else
		refuse(evaluator);
}

static uint64_t pop(struct evaluator *evaluator)
{
	return evaluator->depth > 0 ? evaluator->stack[--evaluator->depth] : refuse(evaluator);
}

/* Index 0 is the top of the stack. */
static uint64_t peek(struct evaluator *evaluator, uint64_t index)
{
	return index < evaluator->depth ? evaluator->stack[evaluator->depth - 1 - index]
					: refuse(evaluator);
}

/* Moves the top of the stack down, below the next `count` values. */
static void move_top_down(struct evaluator *evaluator, size_t count)
{
	if (count >= evaluator->depth) {
		refuse(evaluator);
		return;
	}
	uint64_t *place = &evaluator->stack[evaluator->depth - 1 - count];
	uint64_t top = place[count];
	memmove(place + 1, place, count * sizeof(*place));
	*place = top;
}

static int64_t as_signed(const struct evaluator *evaluator, uint64_t value)
{
	return evaluator->state->abi->word_size == 4 ? (int32_t)value : (int64_t)value;
}

static uint64_t register_value(struct evaluator *evaluator, uint64_t number)
{
	const struct unwind_state *state = evaluator->state;
	if (number >= state->abi->registers || !state_knows(state, (unsigned)number))
		return refuse(evaluator);
	return state->regs.dwarf[number];
}

static uint64_t register_plus_offset(struct evaluator *evaluator, uint64_t number)
{
	uint64_t offset = cursor_sleb(&evaluator->code);
	return register_value(evaluator, number) + offset;
}

static uint64_t dereference(struct evaluator *evaluator, size_t size)
{
	uint64_t addr = pop(evaluator);
	if (evaluator->code.failed || size == 0 || size > evaluator->state->abi->word_size)
		return refuse(evaluator);

	const unsigned char *bytes = state_bytes(evaluator->state, addr, size);
	evaluator->read_failed = bytes == NULL;
	if (bytes == NULL)
		return refuse(evaluator);
	struct cursor value = cursor_native(bytes, size);
	return cursor_uint(&value, size);
}

static uint64_t divide(struct evaluator *evaluator, int64_t left, int64_t right)
{
	if (right == 0)
		return refuse(evaluator);
	/* INT64_MIN / -1 would trap. */
	return right == -1 ? -(uint64_t)left : (uint64_t)(left / right);
}

static uint64_t binary_operation(struct evaluator *evaluator, unsigned opcode)
{
	uint64_t right = pop(evaluator);
	uint64_t left = pop(evaluator);
	int64_t signed_right = as_signed(evaluator, right);
	int64_t signed_left = as_signed(evaluator, left);
	switch (opcode) {
	case DW_OP_and:
		return left & right;
	case DW_OP_or:
		return left | right;
	case DW_OP_xor:
		return left ^ right;
	case DW_OP_plus:
		return left + right;
	case DW_OP_minus:
		return left - right;
	case DW_OP_mul:
		return left * right;
	case DW_OP_div:
		return divide(evaluator, signed_left, signed_right);
	case DW_OP_mod:
		return right != 0 ? left % right : refuse(evaluator);
	case DW_OP_shl:
		return right < 64 ? left << right : 0;
	case DW_OP_shr:
		return right < 64 ? left >> right : 0;
	case DW_OP_shra:
		return (uint64_t)(signed_left >> MIN(right, 63));
	case DW_OP_eq:
		return left == right;
	case DW_OP_ne:
		return left != right;
	case DW_OP_lt:
		return signed_left < signed_right;
	case DW_OP_le:
		return signed_left <= signed_right;
	case DW_OP_gt:
		return signed_left > signed_right;
	case DW_OP_ge:
		return signed_left >= signed_right;
	default:
		return refuse(evaluator);
	}
}

/* DW_OP_const1u to DW_OP_const8s alternate between unsigned and signed, and double in size. */
static uint64_t fixed_size_constant(struct cursor *code, unsigned opcode)
{
	unsigned index = opcode - DW_OP_const1u;
	size_t size = (size_t)1 << index / 2;
	return index % 2 == 0 ? cursor_uint(code, size) : (uint64_t)cursor_int(code, size);
}

/* Runs an operation that pushes one value, and returns that value. */
static uint64_t compute(struct evaluator *evaluator, unsigned opcode)
{
	struct cursor *code = &evaluator->code;
	size_t word_size = evaluator->state->abi->word_size;
	switch (opcode) {
	case DW_OP_lit0 ... DW_OP_lit31:
		return opcode - DW_OP_lit0;
	case DW_OP_const1u ... DW_OP_const8s:
		return fixed_size_constant(code, opcode);
	case DW_OP_constu:
		return cursor_uleb(code);
	case DW_OP_consts:
		return cursor_sleb(code);
	case DW_OP_addr:
		return cursor_uint(code, word_size) + evaluator->state->bias;
	case DW_OP_reg0 ... DW_OP_reg31:
		return register_value(evaluator, opcode - DW_OP_reg0);
	case DW_OP_regx:
		return register_value(evaluator, cursor_uleb(code));
	case DW_OP_breg0 ... DW_OP_breg31:
		return register_plus_offset(evaluator, opcode - DW_OP_breg0);
	case DW_OP_bregx:
		return register_plus_offset(evaluator, cursor_uleb(code));
	case DW_OP_dup:
		return peek(evaluator, 0);
	case DW_OP_over:
		return peek(evaluator, 1);
	case DW_OP_pick:
		return peek(evaluator, cursor_uint(code, 1));
	case DW_OP_deref:
		return dereference(evaluator, word_size);
	case DW_OP_deref_size:
		return dereference(evaluator, cursor_uint(code, 1));
	case DW_OP_abs:
		return as_signed(evaluator, peek(evaluator, 0)) < 0 ? -pop(evaluator)
								    : pop(evaluator);
	case DW_OP_neg:
		return -pop(evaluator);
	case DW_OP_not:
		return ~pop(evaluator);
	case DW_OP_plus_uconst:
		return pop(evaluator) + cursor_uleb(code);
	default:
		return binary_operation(evaluator, opcode);
	}
}

static void jump_if(struct cursor *code, bool condition)
{
	uint64_t distance = (uint64_t)cursor_int(code, 2);
	if (condition)
		cursor_seek(code, code->position + distance);
}

static void execute(struct evaluator *evaluator, unsigned opcode)
{
	switch (opcode) {
	case DW_OP_nop:
		break;
	case DW_OP_drop:
		pop(evaluator);
		break;
	case DW_OP_swap:
		move_top_down(evaluator, 1);
		break;
	case DW_OP_rot:
		move_top_down(evaluator, 2);
		break;
	case DW_OP_skip:
		jump_if(&evaluator->code, true);
		break;
	case DW_OP_bra:
		jump_if(&evaluator->code, pop(evaluator) != 0);
		break;
	default:
		push(evaluator, compute(evaluator, opcode));
	}
}

enum step_result expression_evaluate(const struct unwind_state *state, const unsigned char *code,
				     size_t size, const uint64_t *first, uint64_t *result)
{
	struct evaluator evaluator = { .state = state, .code = cursor_native(code, size) };
	if (first != NULL)
		push(&evaluator, *first);
	for (size_t count = 0; cursor_left(&evaluator.code) > 0; count++) {
		if (count == MAX_OPERATIONS)
			return STEP_NO_RULE;
		execute(&evaluator, (unsigned)cursor_uint(&evaluator.code, 1));
	}

	*result = pop(&evaluator);
	if (evaluator.read_failed)
		return STEP_UNREADABLE;
	return evaluator.code.failed ? STEP_NO_RULE : STEP_DONE;
}
