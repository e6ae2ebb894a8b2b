/* SPDX-License-Identifier: BSD-2-Clause */
/* Single steps over an instruction, and code that only looks like a trap. */
#include "arch/trap.h"

#include <sys/ptrace.h>

#include "arch/freestanding.h"
#include "arch/x86/eflags.h"

static bool is_prefix(unsigned byte, size_t word_size)
{
	switch (byte) {
	case 0x26: /* segments */
	case 0x2e:
	case 0x36:
	case 0x3e:
	case 0x64 ... 0x67: /* two more, and the sizes */
	case 0xf2:	    /* rep */
	case 0xf3:
		return true;
	default:
		return word_size == 8 && (byte & 0xf0) == 0x40;
	}
}

/* A move to %ss holds the trap of a step back until the next instruction has run too. */
static bool delays_trap(const unsigned char *code)
{
	return code[0] == 0x8e && (code[1] & 0xf8) == 0xd0;
}

enum step_kind instruction_step_kind(const struct regs *regs,
				     const unsigned char code[MAX_INSTRUCTION_SIZE])
{
	size_t word_size = regs_word_size(regs);
	bool repeated = false;
	for (const unsigned char *end = code + MAX_INSTRUCTION_SIZE - 2; code < end; code++) {
		if (delays_trap(code) && code + 1 < end)
			code++;
		else if (!is_prefix(*code, word_size))
			break;
		repeated |= *code == 0xf2 || *code == 0xf3;
	}

	if ((code[0] == 0x0f && (code[1] == 0x05 || code[1] == 0x34)) ||
	    (code[0] == 0xcd && code[1] == 0x80))
		return STEP_SYSCALL; /* syscall, sysenter, int $0x80 */
	if (code[0] == 0x9c)
		return STEP_SAVES_FLAGS;
	if (code[0] == 0x9d || code[0] == 0xcf)
		return STEP_LOADS_FLAGS; /* popf, iret */
	if (code[0] == TRAP_INSTRUCTION)
		return STEP_UPROBE;
	if (code[0] == 0xf1)
		return STEP_TRAPS; /* int1 */

	/* A string instruction with a rep prefix traps after each round. */
	return repeated ? STEP_REPEATED : STEP_SINGLE;
}

/*
 * The kernel hides the trap flag that it sets for a step, with two exceptions. A pushf saves it on
 * the stack. And before a popf or an iret the kernel takes the flag for the program's own, so it
 * stays set if a signal keeps that instruction from running, and after the steps that follow.
 */
void step_clean_up(pid_t tid, enum step_kind kind, const struct regs *before, struct regs *after)
{
	if (regs_self_stepping(before))
		return;
	if (kind != STEP_LOADS_FLAGS || after->user.rip == before->user.rip)
		after->user.eflags &= ~FLAG_TRAP;
	if (kind != STEP_SAVES_FLAGS || after->user.rsp == before->user.rsp)
		return;

	/* The flag is in the second byte. The aligned word around that cannot cross a page. */
	uint64_t addr = regs_get(after, REG_SP) + 1;
	uint64_t word;
	uint64_t offset = addr % sizeof(word);
	if (SYS(ptrace, PTRACE_PEEKDATA, tid, addr - offset, &word) == 0)
		/* NOLINTNEXTLINE(clang-analyzer-core.*): the kernel has filled it. */
		SYS(ptrace, PTRACE_POKEDATA, tid, addr - offset, word & ~(1ULL << (8 * offset)));
}

bool may_be_uprobe(const unsigned char code[MAX_INSTRUCTION_SIZE])
{
	/*
	 * From Linux 6.18, a uprobe turns a long nop into a call, which stands alone or after `lea
	 * -128(%rsp), %rsp`.
	 */
	bool skips_red_zone = code[0] == 0x48 && code[1] == 0x8d && code[2] == 0x64 &&
			      code[3] == 0x24 && code[4] == 0x80;
	return code[0] == TRAP_INSTRUCTION || code[skips_red_zone ? 5 : 0] == 0xe8;
}

/* Compilers divide by 5 and 10 with 0xcccccccd or 0xcccccccccccccccd, also within a prologue. */
bool trap_may_end_constant(const code_unit *before, size_t count)
{
	size_t run = 0;
	while (run < count - 1 && before[count - 1 - run] == TRAP_INSTRUCTION)
		run++;
	return (run == 2 || run == 6) && before[count - 1 - run] == 0xcd;
}
