/* SPDX-License-Identifier: BSD-2-Clause */
#include "arch/frame.h"

#include "base/macros.h"

#define BIT(number) ((uint64_t)1 << (number))

static const struct frame_abi x86_64_abi = {
	.machine = EM_X86_64,
	.word_size = 8,
	.registers = 17,
	.sp = 7,
	.fp = 6,
	.pc = 16,
	.preserved = BIT(3) | BIT(6) | BIT(12) | BIT(13) | BIT(14) | BIT(15),
};

static const struct frame_abi i386_abi = {
	.machine = EM_386,
	.word_size = 4,
	.registers = 9,
	.sp = 4,
	.fp = 5,
	.pc = 8,
	.preserved = BIT(3) | BIT(5) | BIT(6) | BIT(7),
};

const struct frame_abi *frame_abi_for(size_t word_size)
{
	return word_size == 8 ? &x86_64_abi : word_size == 4 ? &i386_abi : NULL;
}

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

/* mov $SYS_rt_sigreturn, %rax; syscall: nine bytes, as two words that overlap. */
#define SIGRETURN_HEAD 0x0f0000000fc0c748
#define SIGRETURN_TAIL 0x050f0000000fc0c7

/* The handler has returned, so the stack holds a ucontext, whose registers start here. */
#define UCONTEXT_REGISTERS 40

/* On i386 the vDSO has this code, with unwind data. On x86-64 libc has it, and musl's has none. */
enum frame_step frame_leave_signal(const struct frame_abi *abi, struct frame_memory *memory,
				   struct proc_regs *regs)
{
	static const unsigned sigcontext_order[] = { 8, 9, 10, 11, 12, 13, 14, 15, 5,
						     4, 6, 3,  1,  0,  2,  7,  16 };
	uint64_t word;
	if (abi != &x86_64_abi || !memory->read_word(memory, regs->pc, &word) ||
	    word != SIGRETURN_HEAD || !memory->read_word(memory, regs->pc + 1, &word) ||
	    word != SIGRETURN_TAIL)
		return FRAME_NO_RULE;

	struct proc_regs saved = { 0 };
	for (size_t i = 0; i < ARRAY_LEN(sigcontext_order); i++) {
		if (!memory->read_word(memory, regs->sp + UCONTEXT_REGISTERS + 8 * i, &word))
			return FRAME_UNREADABLE;
		frame_set(&saved, sigcontext_order[i], word);
	}
	frame_move(abi, &saved, saved.dwarf[abi->pc], saved.dwarf[abi->sp]);
	*regs = saved;
	return FRAME_INTERRUPTED;
}
