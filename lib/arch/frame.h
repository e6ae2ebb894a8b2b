/* SPDX-License-Identifier: BSD-2-Clause */
/* Stack frames on the host's processor: its ABI, and the steps that need no unwind data. */
#ifndef ARCH_FRAME_H
#define ARCH_FRAME_H

#include <libproc_ext.h>

/* Registers go by their DWARF numbers. */
struct frame_abi {
	unsigned machine; /* EM_* */
	size_t word_size;
	unsigned registers; /* how many an unwinder follows, from 0 */
	unsigned sp;
	unsigned fp;
	unsigned pc;
	uint64_t preserved; /* a bit for each that a call leaves as it was */
};

extern const struct frame_abi x86_64_frames;
extern const struct frame_abi i386_frames;

/* A stopped thread's memory. */
struct frame_memory {
	bool (*read_word)(struct frame_memory *memory, uint64_t addr, uint64_t *word);
};

enum frame_step {
	FRAME_CALLER,	   /* the registers are now the caller's, and the pc is a return address */
	FRAME_INTERRUPTED, /* they are those of the code that a signal interrupted */
	FRAME_OUTERMOST,
	FRAME_NO_RULE,
	FRAME_UNREADABLE
};

/* Each of these changes `regs` only if it finds the next frame. */

/* Follows the frame pointer, if it looks like one. A null one ends the chain. */
enum frame_step frame_follow_pointer(const struct frame_abi *abi, struct frame_memory *memory,
				     struct proc_regs *regs);

/* Undoes a call that has run no instruction yet. */
enum frame_step frame_undo_call(const struct frame_abi *abi, struct frame_memory *memory,
				struct proc_regs *regs);

/* Steps through the kernel's signal frame, if the pc is at code that returns from a handler. */
enum frame_step frame_leave_signal(const struct frame_abi *abi, struct frame_memory *memory,
				   struct proc_regs *regs);

/* Steps out of clone(), if the pc is at its system call. The new thread has no caller. */
enum frame_step frame_leave_clone(const struct frame_abi *abi, struct frame_memory *memory,
				  struct proc_regs *regs);

static inline bool frame_knows(const struct proc_regs *regs, unsigned number)
{
	return (regs->known >> number & 1) != 0;
}

static inline void frame_set(struct proc_regs *regs, unsigned number, uint64_t value)
{
	regs->dwarf[number] = value;
	regs->known |= (uint64_t)1 << number;
}

/* Sets the pc and the stack pointer, under both of their names. */
static inline void frame_move(const struct frame_abi *abi, struct proc_regs *regs, uint64_t pc,
			      uint64_t sp)
{
	regs->pc = pc;
	regs->sp = sp;
	frame_set(regs, abi->pc, pc);
	frame_set(regs, abi->sp, sp);
}

#endif
