/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * An assembler for BPF. Its operands are terms: registers, constants and memory alike. A call
 * leaves its result in R0 and keeps R6 to R9 only. The assembler uses R4 and R5 itself.
 *
 * Nothing here fails: a lack of memory is kept in the assembler, for assemble() to return.
 */
#ifndef TRACE_KERNEL_ASSEMBLER_H
#define TRACE_KERNEL_ASSEMBLER_H

#include <linux/bpf.h>
#include <stddef.h>

#include "base/macros.h"
#include "base/vector.h"

struct assembler;
struct program;

/* Emits the body of a BPF function, which must end with emit_return(). */
typedef void emitter(struct assembler *a);

enum term_kind {
	TERM_CONSTANT,
	TERM_REGISTER,	/* plus `value` */
	TERM_MEMORY,	/* `size` bytes at that sum, without a sign */
	TERM_MAP,	/* `value` is its descriptor */
	TERM_MAP_VALUE, /* the address of the first value of such a map */
	TERM_FUNCTION
};

struct term {
	enum term_kind kind;
	uint8_t reg;
	uint8_t size;
	int64_t value;
	emitter *function;
};

#define IMM(number)	  ((struct term){ TERM_CONSTANT, .value = (int64_t)(number) })
#define MAP(fd)		  ((struct term){ TERM_MAP, .value = (fd) })
#define MAP_VALUE(fd)	  ((struct term){ TERM_MAP_VALUE, .value = (fd) })
#define FUNCTION(emitter) ((struct term){ TERM_FUNCTION, .function = (emitter) })
#define REGISTER(number)  ((struct term){ TERM_REGISTER, .reg = (number) })

#define R0 REGISTER(0)
#define R1 REGISTER(1)
#define R2 REGISTER(2)
#define R3 REGISTER(3)
#define R6 REGISTER(6)
#define R7 REGISTER(7)
#define R8 REGISTER(8)
#define R9 REGISTER(9)

static inline struct term plus(struct term pointer, size_t offset)
{
	pointer.value += (int64_t)offset;
	return pointer;
}

static inline struct term memory_at(struct term pointer, size_t offset, size_t size)
{
	return (struct term){ TERM_MEMORY, pointer.reg, (uint8_t)size,
			      .value = pointer.value + (int64_t)offset };
}

static inline struct term address_of(struct term memory)
{
	return (struct term){ TERM_REGISTER, memory.reg, .value = memory.value };
}

#define MEMBER(pointer, type, member)                                                              \
	memory_at(pointer, offsetof(type, member), sizeof(((type *)NULL)->member))

struct label {
	size_t index;
};

/* An instruction that is to get the distance to a label. */
struct reference {
	size_t position;
	struct label label;
};

struct function {
	emitter *emit;
	struct label label;
	bool is_global; /* it is called, not passed to a helper */
};

struct assembler {
	const struct program *program; /* for the emitters */
	VECTOR(struct bpf_insn) code;
	VECTOR(size_t) labels; /* their positions in the code */
	VECTOR(struct reference) references;
	VECTOR(struct function) functions;
	size_t frame_size;
	size_t scratch_end; /* the frame's size once it had its scratch word; or 0 */
	int error;
};

/* Fills a zeroed assembler with the function `first`, and all the functions that it refers to. */
int assemble(struct assembler *a, emitter *first);
void assembler_deinit(struct assembler *a);

/* Returns the address of `size` new bytes in the function's frame, or such a variable itself. */
struct term new_buffer(struct assembler *a, size_t size);
struct term new_variable(struct assembler *a, size_t size);

/* The same bytes at each call, for a value that is used at once. Nested frames share 512 bytes. */
struct term scratch_variable(struct assembler *a, size_t size);

struct label new_label(struct assembler *a);
void emit_label(struct assembler *a, struct label label);

void emit_set(struct assembler *a, struct term to, struct term from);

/* `op` is such as BPF_ADD. */
void emit_op(struct assembler *a, struct term to, uint8_t op, struct term operand);

/* Lowers `to` to `limit`, if it is higher. */
void emit_limit(struct assembler *a, struct term to, struct term limit);

/* Extends the low `size` bytes of a register to all of it. */
void emit_extend(struct assembler *a, struct term reg, size_t size, bool is_signed);

/* `op` is BPF_ADD, or BPF_XCHG, which leaves the old value in the register. */
void emit_atomic(struct assembler *a, struct term memory, int op, struct term reg);

/* A `test` is such as BPF_JEQ, and compares all 64 bits. */
void emit_jump_if(struct assembler *a, struct term left, uint8_t test, struct term right,
		  struct label label);
void emit_jump(struct assembler *a, struct label label);

/* What the block that follows emits is run only if the test holds. */
#define EMIT_IF(a, left, test, right)                                                              \
	EMIT_BLOCK(a, emit_skip_unless(a, left, test, right), UNIQUE(end_, __COUNTER__))

#define EMIT_BLOCK(a, begin, end)                                                                  \
	for (struct label end = (begin); (end).index != SIZE_MAX;                                  \
	     emit_label(a, end), (end).index = SIZE_MAX)
#define UNIQUE(prefix, number) PASTE(prefix, number)
#define PASTE(first, second)   first##second

struct label emit_skip_unless(struct assembler *a, struct term left, uint8_t test,
			      struct term right);

/* Calls the kernel's helper bpf_`name`. The arguments go to R1 and on, in order. */
#define EMIT_CALL(a, name, ...)                                                                    \
	emit_helper_call(a, BPF_FUNC_##name, (const struct term[]){ IMM(0), __VA_ARGS__ } + 1,     \
			 ARRAY_LEN(((const struct term[]){ IMM(0), __VA_ARGS__ })) - 1)

void emit_helper_call(struct assembler *a, enum bpf_func_id helper, const struct term *args,
		      size_t count);

/* The verifier goes through such a function only once, as its argument is a number. */
void emit_function_call(struct assembler *a, emitter *function, struct term arg);

void emit_return(struct assembler *a, struct term result);

/* Returns 0 from the function if the test holds. */
void emit_return_if(struct assembler *a, struct term left, uint8_t test, struct term right);

#endif
