/* SPDX-License-Identifier: BSD-2-Clause */
#include "arch/frame.h"

#include "base/macros.h"

#define BIT(number) ((uint64_t)1 << (number))

const struct frame_abi x86_64_frames = {
	.machine = EM_X86_64,
	.word_size = 8,
	.registers = 17,
	.sp = 7,
	.fp = 6,
	.pc = 16,
	.preserved = BIT(3) | BIT(6) | BIT(12) | BIT(13) | BIT(14) | BIT(15),
};

const struct frame_abi i386_frames = {
	.machine = EM_386,
	.word_size = 4,
	.registers = 9,
	.sp = 4,
	.fp = 5,
	.pc = 8,
	.preserved = BIT(3) | BIT(5) | BIT(6) | BIT(7),
};

enum frame_step frame_follow_pointer(const struct frame_abi *abi, struct frame_memory *memory,
				     struct proc_regs *regs)
{
	if (!frame_knows(regs, abi->fp))
		return FRAME_NO_RULE;
	uint64_t fp = regs->dwarf[abi->fp];
	if (fp == 0)
		return FRAME_OUTERMOST;
	if (fp < regs->sp || fp % abi->word_size != 0)
		return FRAME_NO_RULE;

	uint64_t saved_fp;
	uint64_t return_addr;
	if (!memory->read_word(memory, fp, &saved_fp) ||
	    !memory->read_word(memory, fp + abi->word_size, &return_addr))
		return FRAME_UNREADABLE;

	/* Nothing says where the function has saved the other registers. */
	regs->known = 0;
	frame_set(regs, abi->fp, saved_fp);
	frame_move(abi, regs, return_addr, fp + 2 * abi->word_size);
	return FRAME_CALLER;
}

enum frame_step frame_undo_call(const struct frame_abi *abi, struct frame_memory *memory,
				struct proc_regs *regs)
{
	uint64_t return_addr;
	if (!memory->read_word(memory, regs->sp, &return_addr))
		return FRAME_UNREADABLE;
	frame_move(abi, regs, return_addr, regs->sp + abi->word_size);
	return FRAME_CALLER;
}

/* Machine code to recognize. A '?' stands for any byte. */
struct code {
	const char *bytes;
	size_t size;
};

#define CODE(bytes)                                                                                \
	{                                                                                          \
		bytes, sizeof(bytes) - 1                                                           \
	}
#define ORDER(array) array, sizeof(array)

static bool lies_at(struct code code, struct frame_memory *memory, uint64_t addr)
{
	for (size_t i = 0; i < code.size; i++) {
		uint64_t word;
		if (!memory->read_word(memory, addr + i, &word) ||
		    (code.bytes[i] != '?' && (uint8_t)word != (uint8_t)code.bytes[i]))
			return false;
	}
	return true;
}

#define NOT_A_REGISTER 0xff

/* Code to which a signal handler returns, and where the kernel has then left the registers. */
struct trampoline {
	const struct frame_abi *abi;
	struct code code;
	uint64_t registers_offset; /* from the stack pointer */
	const unsigned char *order;
	size_t count;
};

/* The general registers of each struct sigcontext. */
static const unsigned char x86_64_order[] = { 8, 9, 10, 11, 12, 13, 14, 15, 5,
					      4, 6, 3,	1,  0,	2,  7,	16 };
static const unsigned char i386_order[] = { 7, 6, 5, 4, 3, 2, 1, 0, NOT_A_REGISTER, NOT_A_REGISTER,
					    8 };

/* glibc describes its own in unwind data, but musl does not, and nor does every 32-bit vDSO. */
static const struct trampoline trampolines[] = {
	/* mov $SYS_rt_sigreturn, %rax; syscall */
	{ &x86_64_frames, CODE("\x48\xc7\xc0\x0f\0\0\0\x0f\x05"), 40, ORDER(x86_64_order) },
	/* pop %eax; mov $SYS_sigreturn, %eax; int $0x80 */
	{ &i386_frames, CODE("\x58\xb8\x77\0\0\0\xcd\x80"), 20, ORDER(i386_order) },
	/* mov $SYS_rt_sigreturn, %eax; int $0x80 */
	{ &i386_frames, CODE("\xb8\xad\0\0\0\xcd\x80"), 176, ORDER(i386_order) },
};

static enum frame_step restore_registers(const struct trampoline *trampoline,
					 struct frame_memory *memory, struct proc_regs *regs)
{
	const struct frame_abi *abi = trampoline->abi;
	uint64_t first = regs->sp + trampoline->registers_offset;
	struct proc_regs saved = { 0 };
	for (size_t i = 0; i < trampoline->count; i++) {
		uint64_t word;
		if (!memory->read_word(memory, first + i * abi->word_size, &word))
			return FRAME_UNREADABLE;
		if (trampoline->order[i] != NOT_A_REGISTER)
			frame_set(&saved, trampoline->order[i], word);
	}
	frame_move(abi, &saved, saved.dwarf[abi->pc], saved.dwarf[abi->sp]);
	*regs = saved;
	return FRAME_INTERRUPTED;
}

enum frame_step frame_leave_signal(const struct frame_abi *abi, struct frame_memory *memory,
				   struct proc_regs *regs)
{
	for (size_t i = 0; i < ARRAY_LEN(trampolines); i++)
		if (trampolines[i].abi == abi && lies_at(trampolines[i].code, memory, regs->pc))
			return restore_registers(&trampolines[i], memory, regs);
	return FRAME_NO_RULE;
}

#define RESULT_REGISTER 0

/* The end of clone() or clone3(), from the system call on. */
struct clone_tail {
	const struct frame_abi *abi;
	struct code code;
	size_t level_size; /* up to here, the stack is as it was at the system call */
	const unsigned char *pushed;
	size_t count;
};

static const unsigned char i386_clone_order[] = { 7, 6, 3 };
static const unsigned char i386_clone3_order[] = { 6, 3 };

/* glibc ends its unwind data before this system call, because the child is on another stack. */
static const struct clone_tail clone_tails[] = {
	/* syscall; test %rax, %rax; jl error; je child; ret */
	{ &x86_64_frames, CODE("\x0f\x05\x48\x85\xc0\x7c?\x74\x01\xc3"), 9, NULL, 0 },
	/* int $0x80; pop %edi; pop %esi; pop %ebx; test %eax, %eax */
	{ &i386_frames, CODE("\xcd\x80\x5f\x5e\x5b\x85\xc0"), 2, ORDER(i386_clone_order) },
	/* int $0x80; test %eax, %eax; je child; pop %esi; pop %ebx */
	{ &i386_frames, CODE("\xcd\x80\x85\xc0\x74?\x5e\x5b"), 6, ORDER(i386_clone3_order) },
};

static enum frame_step return_from(const struct clone_tail *tail, struct frame_memory *memory,
				   struct proc_regs *regs)
{
	struct proc_regs popped = *regs;
	for (size_t i = 0; i < tail->count; i++, popped.sp += tail->abi->word_size) {
		uint64_t word;
		if (!memory->read_word(memory, popped.sp, &word))
			return FRAME_UNREADABLE;
		frame_set(&popped, tail->pushed[i], word);
	}

	enum frame_step step = frame_undo_call(tail->abi, memory, &popped);
	if (step == FRAME_CALLER)
		*regs = popped;
	return step;
}

enum frame_step frame_leave_clone(const struct frame_abi *abi, struct frame_memory *memory,
				  struct proc_regs *regs)
{
	if (!frame_knows(regs, RESULT_REGISTER))
		return FRAME_NO_RULE;

	bool is_child = regs->dwarf[RESULT_REGISTER] == 0;
	for (size_t i = 0; i < ARRAY_LEN(clone_tails); i++) {
		const struct clone_tail *tail = &clone_tails[i];
		for (size_t done = 0; tail->abi == abi && done <= tail->level_size; done++) {
			if (lies_at(tail->code, memory, regs->pc - done))
				return is_child ? FRAME_OUTERMOST : return_from(tail, memory, regs);
		}
	}
	return FRAME_NO_RULE;
}
