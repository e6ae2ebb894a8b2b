/* SPDX-License-Identifier: BSD-2-Clause */
/* A decoded instruction, in terms that suit any processor. lib/code follows control flow by it. */
#ifndef ARCH_INSTRUCTION_H
#define ARCH_INSTRUCTION_H

#include <stdbool.h>
#include <stdint.h>

/* Where control goes after an instruction. */
enum flow {
	FLOW_NEXT,
	FLOW_PADDING, /* as FLOW_NEXT, and it does nothing */
	FLOW_CALL,    /* to `target`, which is 0 for an indirect call, and perhaps back */
	FLOW_BRANCH,  /* to `target`, or to the next instruction */
	FLOW_JUMP,    /* to `target` */
	FLOW_INDIRECT_JUMP,
	FLOW_RETURN,
	FLOW_BREAKPOINT, /* to a debugger, which may let it go on; also used as padding */
	FLOW_FAULT,	 /* nowhere */
	FLOW_UNKNOWN	 /* the bytes are no instruction, or one that no compiler would write */
};

/* How to understand a constant operand that may be an address. */
enum constant_kind {
	CONSTANT_NONE,
	CONSTANT_VADDR,	     /* it was given relative to the pc, so it is an address */
	CONSTANT_ABSOLUTE,   /* it can be an address only in a file that is never relocated */
	CONSTANT_GOT_OFFSET, /* the same, or it is added to a register that may hold the GOT */
};

/* What an instruction does to the stack pointer. A call is taken to leave it as it was. */
enum stack_effect {
	STACK_ADD, /* it adds `stack_change`, which is 0 for most */
	STACK_POP, /* the same, once it has loaded its output from the top of the stack */
	STACK_UNKNOWN
};

/* How an instruction moves a whole general register. Pushes and pops count too. */
enum move_kind {
	MOVE_NONE,
	MOVE_COPY,	/* reg = base + offset */
	MOVE_LOAD,	/* reg = the word at base + offset */
	MOVE_STORE,	/* the word at base + offset = reg */
	MOVE_PUSH_WORD, /* it pushes the word at base + offset */
	MOVE_LEAVE	/* a MOVE_LOAD, after which the stack pointer is just above that word */
};

/* Registers have their DWARF numbers, and the values that they had before the instruction. */
struct move {
	uint8_t kind; /* enum move_kind */
	uint8_t reg;
	uint8_t base;
	int32_t offset;
};

struct instruction {
	uint64_t vaddr;
	uint64_t target;
	uint64_t constant;

	/*
	 * A bit for each general register that its results depend on, and for each that it sets, by
	 * their DWARF numbers. The stack pointer is left out.
	 */
	uint32_t inputs;
	uint32_t outputs;

	int32_t stack_change;
	enum stack_effect stack_effect;
	struct move move;

	enum flow flow;
	enum constant_kind constant_kind;
	bool accesses_constant; /* it uses the memory there, and not just the address */
	bool may_copy_junk;	/* compilers push any register, just to move the stack pointer */
	bool pops_arguments;	/* a return that takes more than its address off the stack */
	uint8_t size;		/* never 0 */
};

/* Whether it is a direct jump, with a condition or without. */
static inline bool instruction_jumps(const struct instruction *instruction)
{
	return instruction->flow == FLOW_JUMP || instruction->flow == FLOW_BRANCH;
}

/* Whether the instruction after it can be the next to run. */
static inline bool instruction_has_next(const struct instruction *instruction)
{
	enum flow flow = instruction->flow;
	return flow == FLOW_NEXT || flow == FLOW_PADDING || flow == FLOW_CALL ||
	       flow == FLOW_BRANCH || flow == FLOW_BREAKPOINT;
}

static inline bool instruction_may_be_padding(const struct instruction *instruction)
{
	return instruction->flow == FLOW_PADDING || instruction->flow == FLOW_BREAKPOINT;
}

#endif
