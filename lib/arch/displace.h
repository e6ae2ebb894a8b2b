/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Running a copy of an instruction at another address, so that its breakpoint's trap can stay in.
 * The host decodes the instruction when it sets the breakpoint, since the decoder needs libc. The
 * controller does the rest.
 */
#ifndef ARCH_DISPLACE_H
#define ARCH_DISPLACE_H

#include "arch/regs.h"

/* Decodes the first of `size` bytes. The result's `size` is 0 if it has to run in place. */
struct movable instruction_movable(size_t word_size, const unsigned char *code, size_t size);

struct displacement {
	struct movable movable;
	uint64_t from;	   /* the original's address */
	uint64_t to;	   /* the copy's */
	uint64_t target;   /* of a relative branch */
	uint64_t borrowed; /* the value of the register that stands in for the pc */
};

/*
 * Given the first three members and the original's code, makes the copy. Returns false if this
 * thread cannot run it.
 */
bool displacement_prepare(struct displacement *displacement, pid_t tid, const struct regs *regs,
			  const unsigned char code[MAX_INSTRUCTION_SIZE],
			  unsigned char copy[DISPLACED_SIZE]);

/* Sends a thread from the original to the copy. */
void displacement_enter(struct displacement *displacement, struct regs *regs);

/* At its next stop, makes its registers and its stack look as if it had run in place. */
void displacement_leave(const struct displacement *displacement, pid_t tid, struct regs *regs);

#endif
