/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The copy is followed by nops, as the processor can run one instruction more than a step asks for:
 * after a move to %ss, or an instruction that the kernel has emulated. A relative branch is made to
 * jump over them, so that the pc tells afterwards whether it was taken.
 */
#include "arch/displace.h"

#include <sys/ptrace.h>

#include "arch/freestanding.h"
#include "arch/x86/modrm.h"

#define NOP   0x90
#define TAKEN 4 /* how far the copy of a branch jumps */

static uint64_t next_pc(const struct displacement *displacement)
{
	return displacement->from + displacement->movable.size;
}

static void redirect_branch(struct displacement *displacement, unsigned char *field)
{
	size_t size = displacement->movable.branch_size;
	uint64_t distance = 0;
	uint64_t sign = (uint64_t)1 << (8 * size - 1);
	freestanding_copy(&distance, field, size);
	displacement->target = next_pc(displacement) + (distance ^ sign) - sign;
	freestanding_fill(field, 0, size);
	field[0] = TAKEN;
}

bool displacement_prepare(struct displacement *displacement, pid_t tid, const struct regs *regs,
			  const unsigned char code[MAX_INSTRUCTION_SIZE],
			  unsigned char copy[DISPLACED_SIZE])
{
	const struct movable *movable = &displacement->movable;
	if (movable->word_size != regs_word_size(regs) || regs_self_stepping(regs) ||
	    (movable->calls && regs_have_shadow_stack(tid)))
		return false;

	freestanding_fill(copy, NOP, DISPLACED_SIZE);
	freestanding_copy(copy, code, movable->size);
	if (movable->branch_size != 0)
		redirect_branch(displacement, copy + movable->field_at);
	if (movable->borrows)
		copy[movable->field_at] =
			modrm_with_base(code[movable->field_at], movable->borrowed);
	return true;
}

void displacement_enter(struct displacement *displacement, struct regs *regs)
{
	regs->user.rip = displacement->to;
	if (!displacement->movable.borrows)
		return;
	unsigned long long *base = numbered_register(&regs->user, displacement->movable.borrowed);
	displacement->borrowed = *base;
	*base = next_pc(displacement);
}

/* ptrace writes eight bytes, of which a 32-bit stack may have only the lower or the upper half. */
static void replace_return_addr(pid_t tid, const struct regs *regs, uint64_t addr)
{
	size_t size = regs_word_size(regs);
	uint64_t sp = regs_get(regs, REG_SP);
	size_t offset = size == 4 && sp % sizeof(uint64_t) == 4 ? 4 : 0;
	uint64_t word = 0;
	SYS(ptrace, PTRACE_PEEKDATA, tid, sp - offset, &word);
	freestanding_copy((unsigned char *)&word + offset, &addr, size);
	SYS(ptrace, PTRACE_POKEDATA, tid, sp - offset, word);
}

void displacement_leave(const struct displacement *displacement, pid_t tid, struct regs *regs)
{
	const struct movable *movable = &displacement->movable;
	struct user_regs_struct *user = &regs->user;
	if (movable->borrows)
		*numbered_register(user, movable->borrowed) = displacement->borrowed;

	uint64_t progress = user->rip - displacement->to;
	if (progress == 0) {
		user->rip = displacement->from;
		return;
	}
	if (movable->calls)
		replace_return_addr(tid, regs, next_pc(displacement));
	if (movable->saves_pc && user->rcx == displacement->to + movable->size)
		user->rcx = next_pc(displacement);
	if (progress < DISPLACED_SIZE) {
		bool taken = movable->branch_size != 0 && progress >= movable->size + (size_t)TAKEN;
		uint64_t pc = taken ? displacement->target : next_pc(displacement);
		user->rip = movable->word_size == 4 ? (uint32_t)pc : pc;
	}
}
