/* SPDX-License-Identifier: BSD-2-Clause */
#include "trace/kernel/assembler.h"

#include "base/error.h"

#define LEFT_SCRATCH  REGISTER(4)
#define RIGHT_SCRATCH REGISTER(5)

#define PUSH(a, vector, ...)                                                                       \
	((a)->error = (a)->error < 0 ? (a)->error : VECTOR_PUSH(&(a)->vector, __VA_ARGS__))

static void emit(struct assembler *a, int code, int dst, int src, int64_t offset, int64_t imm)
{
	PUSH(a, code,
	     (struct bpf_insn){ (uint8_t)code, (unsigned)dst & 0xfU, (unsigned)src & 0xfU,
				(int16_t)offset, (int32_t)imm });
}

/* This load takes two instructions. */
static void emit_wide(struct assembler *a, int dst, int src, int64_t value)
{
	emit(a, BPF_LD | BPF_DW, dst, src, 0, value);
	emit(a, 0, 0, 0, 0, value >> 32);
}

struct term new_buffer(struct assembler *a, size_t size)
{
	a->frame_size += align_up(size, sizeof(uint64_t));
	return plus(REGISTER(BPF_REG_10), -a->frame_size);
}

struct term new_variable(struct assembler *a, size_t size)
{
	return memory_at(new_buffer(a, size), 0, size);
}

struct term scratch_variable(struct assembler *a, size_t size)
{
	if (a->scratch_end == 0)
		a->scratch_end = a->frame_size += sizeof(uint64_t);
	return memory_at(plus(REGISTER(BPF_REG_10), -a->scratch_end), 0, size);
}

struct label new_label(struct assembler *a)
{
	struct label label = { a->labels.count };
	PUSH(a, labels, 0);
	return label;
}

void emit_label(struct assembler *a, struct label label)
{
	if (a->error == 0)
		a->labels.items[label.index] = a->code.count;
}

static void refer_to(struct assembler *a, struct label label)
{
	PUSH(a, references, (struct reference){ a->code.count, label });
}

/* The verifier refuses dead code, so a function is emitted only if something refers to it. */
static struct label label_of(struct assembler *a, emitter *wanted, bool is_global)
{
	VECTOR_FOR(function, &a->functions)
		if (function->emit == wanted)
			return function->label;
	struct label label = new_label(a);
	PUSH(a, functions, (struct function){ wanted, label, is_global });
	return label;
}

static int size_code(struct term memory)
{
	return memory.size == 1	  ? BPF_B
	       : memory.size == 2 ? BPF_H
	       : memory.size == 4 ? BPF_W
				  : BPF_DW;
}

static bool is_immediate(struct term term)
{
	return term.kind == TERM_CONSTANT && term.value == (int32_t)term.value;
}

static void emit_load(struct assembler *a, int reg, struct term from)
{
	switch (from.kind) {
	case TERM_CONSTANT:
		if (is_immediate(from))
			emit(a, BPF_ALU64 | BPF_MOV, reg, 0, 0, from.value);
		else
			emit_wide(a, reg, 0, from.value);
		break;
	case TERM_REGISTER:
		if (from.reg != reg)
			emit(a, BPF_ALU64 | BPF_MOV | BPF_X, reg, from.reg, 0, 0);
		if (from.value != 0)
			emit(a, BPF_ALU64 | BPF_ADD, reg, 0, 0, from.value);
		break;
	case TERM_MEMORY:
		emit(a, BPF_LDX | BPF_MEM | size_code(from), reg, from.reg, from.value, 0);
		break;
	case TERM_MAP:
		emit_wide(a, reg, BPF_PSEUDO_MAP_FD, from.value);
		break;
	case TERM_MAP_VALUE:
		emit_wide(a, reg, BPF_PSEUDO_MAP_VALUE, from.value);
		break;
	case TERM_FUNCTION:
		refer_to(a, label_of(a, from.function, false));
		emit_wide(a, reg, BPF_PSEUDO_FUNC, 0);
		break;
	}
}

/* Returns the register that has the term's value, which is `scratch` if it had to be loaded. */
static int in_register(struct assembler *a, struct term term, struct term scratch)
{
	if (term.kind == TERM_REGISTER && term.value == 0)
		return term.reg;
	emit_load(a, scratch.reg, term);
	return scratch.reg;
}

void emit_set(struct assembler *a, struct term to, struct term from)
{
	if (to.kind == TERM_REGISTER)
		emit_load(a, to.reg, from);
	else if (is_immediate(from))
		emit(a, BPF_ST | BPF_MEM | size_code(to), to.reg, 0, to.value, from.value);
	else
		emit(a, BPF_STX | BPF_MEM | size_code(to), to.reg,
		     in_register(a, from, RIGHT_SCRATCH), to.value, 0);
}

void emit_op(struct assembler *a, struct term to, uint8_t op, struct term operand)
{
	int reg = in_register(a, to, LEFT_SCRATCH);
	if (is_immediate(operand))
		emit(a, BPF_ALU64 | op, reg, 0, 0, operand.value);
	else
		emit(a, BPF_ALU64 | op | BPF_X, reg, in_register(a, operand, RIGHT_SCRATCH), 0, 0);
	if (to.kind == TERM_MEMORY)
		emit_set(a, to, LEFT_SCRATCH);
}

void emit_limit(struct assembler *a, struct term to, struct term limit)
{
	EMIT_IF(a, to, BPF_JGT, limit)
		emit_set(a, to, limit);
}

void emit_extend(struct assembler *a, struct term reg, size_t size, bool is_signed)
{
	if (size >= sizeof(uint64_t))
		return;
	emit_op(a, reg, BPF_LSH, IMM(64 - 8 * size));
	emit_op(a, reg, is_signed ? BPF_ARSH : BPF_RSH, IMM(64 - 8 * size));
}

void emit_atomic(struct assembler *a, struct term memory, int op, struct term reg)
{
	emit(a, BPF_STX | BPF_ATOMIC | size_code(memory), memory.reg,
	     in_register(a, reg, RIGHT_SCRATCH), memory.value, op);
}

void emit_jump_if(struct assembler *a, struct term left, uint8_t test, struct term right,
		  struct label label)
{
	int dst = in_register(a, left, LEFT_SCRATCH);
	int src = is_immediate(right) ? 0 : in_register(a, right, RIGHT_SCRATCH);
	refer_to(a, label);
	if (is_immediate(right))
		emit(a, BPF_JMP | test, dst, 0, 0, right.value);
	else
		emit(a, BPF_JMP | test | BPF_X, dst, src, 0, 0);
}

void emit_jump(struct assembler *a, struct label label)
{
	refer_to(a, label);
	emit(a, BPF_JMP, 0, 0, 0, 0);
}

/* BPF_JSET has no opposite, and takes a second jump. */
struct label emit_skip_unless(struct assembler *a, struct term left, uint8_t test,
			      struct term right)
{
	static const uint8_t opposites[][2] = { { BPF_JEQ, BPF_JNE },
						{ BPF_JGT, BPF_JLE },
						{ BPF_JGE, BPF_JLT },
						{ BPF_JSGT, BPF_JSLE },
						{ BPF_JSGE, BPF_JSLT } };
	struct label end = new_label(a);
	for (size_t i = 0; i < 2 * ARRAY_LEN(opposites); i++) {
		if (opposites[i / 2][i % 2] == test) {
			emit_jump_if(a, left, opposites[i / 2][1 - i % 2], right, end);
			return end;
		}
	}
	struct label block = new_label(a);
	emit_jump_if(a, left, test, right, block);
	emit_jump(a, end);
	emit_label(a, block);
	return end;
}

void emit_helper_call(struct assembler *a, enum bpf_func_id helper, const struct term *args,
		      size_t count)
{
	for (size_t i = 0; i < count; i++)
		emit_load(a, BPF_REG_1 + (int)i, args[i]);
	emit(a, BPF_JMP | BPF_CALL, 0, 0, 0, helper);
}

void emit_function_call(struct assembler *a, emitter *function, struct term arg)
{
	emit_set(a, R1, arg);
	refer_to(a, label_of(a, function, true));
	emit(a, BPF_JMP | BPF_CALL, 0, BPF_PSEUDO_CALL, 0, 0);
}

void emit_return(struct assembler *a, struct term result)
{
	emit_set(a, R0, result);
	emit(a, BPF_JMP | BPF_EXIT, 0, 0, 0, 0);
}

void emit_return_if(struct assembler *a, struct term left, uint8_t test, struct term right)
{
	EMIT_IF(a, left, test, right)
		emit_return(a, IMM(0));
}

static void resolve(struct assembler *a, const struct reference *reference)
{
	struct bpf_insn *instruction = &a->code.items[reference->position];
	size_t distance = a->labels.items[reference->label.index] - reference->position - 1;
	if (BPF_CLASS(instruction->code) == BPF_LD || BPF_OP(instruction->code) == BPF_CALL)
		instruction->imm = (int32_t)distance;
	else
		instruction->off = (int16_t)distance;
}

int assemble(struct assembler *a, emitter *first)
{
	label_of(a, first, false);
	for (size_t i = 0; i < a->functions.count; i++) {
		struct function function = a->functions.items[i];
		a->frame_size = a->scratch_end = 0;
		emit_label(a, function.label);
		function.emit(a);
	}
	if (a->error < 0)
		return a->error;
	VECTOR_FOR(reference, &a->references)
		resolve(a, reference);
	return 0;
}

void assembler_deinit(struct assembler *a)
{
	free(a->code.items);
	free(a->labels.items);
	free(a->references.items);
	free(a->functions.items);
}
