/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * lib/unwind takes one step up a stack. A rule says, for one address in the code, how to get the
 * caller's registers from those of the current frame. It starts from the frame's base, the
 * canonical frame address (CFA), which is the stack pointer before the call.
 *
 *   rule.h          a rule as it is worked out (`unwind_row`) and as it is kept (`unwind_rule`)
 *   cfi_program.h   rows from DWARF call frame information; cfi_index.h finds a function's entry
 *   conventions.h   rows for code without that, such as by the frame pointer
 *   prologue.h      rules for such code, from what it has pushed since its function's entry
 *   epilogue.h      the same from what it pops on its way to a return
 *   linker_code.h   the same for PLT stubs and a program's first instructions
 *   lookahead.h     what the next few instructions tell, also against the unwind data
 *   rule_cache.h    the rules that have been worked out, by address
 *   step.h          applying a rule to the registers and memory of state.h
 *
 * Each object owns one index and one cache (object/unwinder.h), which any thread may use. The cache
 * takes no lock. A rule holds no pointers, so equal rules have equal bytes.
 */
#ifndef UNWIND_RULE_H
#define UNWIND_RULE_H

#include "arch/frame.h"
#include "base/macros.h"

/* Where the caller's value of a register is. */
enum location_kind {
	LOCATION_UNSPECIFIED, /* unchanged if the register is callee-saved, else lost */
	LOCATION_UNDEFINED,   /* lost */
	LOCATION_SAME,	      /* unchanged */
	LOCATION_SAVED,	      /* in memory at CFA + offset */
	LOCATION_POPPED,      /* as SAVED, but an epilogue has already popped it */
	LOCATION_CFA_OFFSET,  /* the value is CFA + offset */
	LOCATION_REGISTER,    /* the value is `base` + offset */
	LOCATION_SAVED_AT_EXPRESSION,
	LOCATION_EXPRESSION
};

struct row_location {
	enum location_kind kind;
	bool was_pushed; /* it was saved at or above the stack pointer, and not in the red zone */
	uint64_t base;	 /* a register */
	uint64_t offset; /* in two's complement */
	const unsigned char *expression;
	size_t expression_size;
};

/* No processor's `frame_abi.registers` is higher. */
#define ROW_REGISTERS 33

struct unwind_row {
	enum frame_kind kind;
	uint64_t return_register;
	uint64_t preserved;	 /* the registers that LOCATION_UNSPECIFIED leaves unchanged */
	struct row_location cfa; /* LOCATION_REGISTER or LOCATION_EXPRESSION */
	struct row_location registers[ROW_REGISTERS];
};

struct rule_location {
	uint8_t number; /* of the register that this restores */
	uint8_t kind;	/* enum location_kind */
	uint8_t base;
	uint8_t expression_size;
	int32_t offset; /* for an expression: where in the rule its bytes start */
};

enum rule_flag {
	RULE_IS_GUESS = 0x01,
	RULE_FOLLOWS_NO_CALL = 0x02, /* it is for a return address, and no call precedes that */
	RULE_IN_V8 = 0x04,	     /* for V8's built-in code, which keeps a frame pointer */
	RULE_BUILDS_CALLER = 0x08    /* its function builds the caller's frame */
};

struct unwind_rule {
	uint16_t size; /* with the registers and expressions that follow; a multiple of 8 */

	/*
	 * Nonzero for a simple rule, as nearly all are: the CFA is a register plus an offset, and
	 * each listed register is saved within this many bytes below the CFA.
	 */
	uint16_t saved_size;

	uint8_t kind; /* enum frame_kind */
	uint8_t return_register;
	uint8_t count;
	uint8_t flags;	    /* enum rule_flag */
	uint64_t unchanged; /* a bit for each register that has the same value in the caller */
	struct rule_location cfa;
	struct rule_location registers[]; /* any that is neither here nor unchanged is lost */
};

#define RULE_MAX_SIZE	    KIB
#define RULE_MAX_SAVED_SIZE KIB

/* Room for any rule. */
union rule_buffer {
	struct unwind_rule rule;
	unsigned char bytes[RULE_MAX_SIZE];
};

/*
 * Fails if the row lacks the CFA or the return address, or if it does not fit: an offset beyond 32
 * bits, an expression of more than 255 bytes, or more than RULE_MAX_SIZE in all.
 */
bool rule_from_row(const struct frame_abi *abi, const struct unwind_row *row,
		   union rule_buffer *buffer);

/* With a flag, an ordinary rule stops being simple, so that the shortcut for those skips it. */
static inline void rule_add_flags(struct unwind_rule *rule, unsigned flags)
{
	rule->flags |= (uint8_t)flags;
	if (flags != 0 && rule->kind == FRAME_CALL)
		rule->saved_size = 0;
}

#endif
