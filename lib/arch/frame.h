/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What the unwinder must know of a processor: its register numbers, and the frames that can be
 * recognized without unwind data. lib/unwind turns them into rules.
 *
 * A processor with a link register lists that register in `preserved`, names it as
 * `return_register`, and gives `at_entry` no saved registers. One that signs return addresses will
 * need a mask here, to be applied where unwind/step.h takes the caller's pc from `return_register`.
 */
#ifndef ARCH_FRAME_H
#define ARCH_FRAME_H

#include <libproc_ext.h>

#include "base/cursor.h"

#define REGISTER_BIT(number) ((uint64_t)1 << (number))

enum frame_kind {
	FRAME_CALL,	 /* an ordinary frame, which holds a return address */
	FRAME_SIGNAL,	 /* holds the registers of the code that a signal interrupted */
	FRAME_OUTERMOST, /* has no caller */

	/* These hold a return address too, but only if a check at run time passes. */
	FRAME_POINTER,	/* if the frame pointer register really is a frame pointer */
	FRAME_ENTRY,	/* by the code from its function's entry: if that was called */
	FRAME_EPILOGUE, /* by the code that follows: likewise */
	FRAME_CLONE,	/* the end of clone(): if this thread is the parent */

	FRAME_UNKNOWN /* only the code in the target's memory can tell */
};

#define NOT_A_REGISTER 0xff

/* Registers that are saved in consecutive words. The frame ends after the last of those words. */
struct frame_layout {
	enum frame_kind kind;
	unsigned base_register;
	unsigned offset;	    /* of the first word, from the base register */
	const unsigned char *saved; /* for each word, a register or NOT_A_REGISTER */
	size_t count;
	uint64_t also_preserved; /* a bit for each register that is, besides the callee-saved */
};

/* No pattern reaches further than this from the pc, in either direction. */
#define FRAME_PATTERN_REACH 160

/* Machine code whose frame is known, and that has no unwind data or none that is right. */
struct frame_pattern {
	const char *code; /* a '?' matches any byte */
	size_t size;
	size_t min_pc_offset; /* the layout holds while the pc is this far into the code, */
	size_t max_pc_offset; /* and no further than this */
	struct frame_layout layout;
};

struct instruction;

/* Registers are identified by their DWARF numbers. */
struct frame_abi {
	size_t word_size;
	size_t red_zone_size; /* the bytes below the stack pointer that a signal leaves alone */
	unsigned registers;   /* the unwinder tracks those with a lower number */
	unsigned sp;
	unsigned fp;
	unsigned pc;
	unsigned return_register; /* stands for the return address in a `struct frame_layout` */
	unsigned result_register; /* of a system call */
	uint64_t preserved;	  /* a bit for each callee-saved register */

	/* A function's stack pointer differs from call to call, and a callee may move it. */
	bool pushes_arguments;

	struct frame_layout at_entry;	/* after a call, before the callee's first instruction */
	struct frame_layout by_pointer; /* of a function that keeps a frame pointer */
	const struct frame_pattern *patterns;
	size_t pattern_count;

	/* Whether the last of these bytes can be a call instruction. */
	bool (*ends_with_call)(const unsigned char *code, size_t size);
	int (*decode)(struct cursor code, uint64_t vaddr, struct instruction *decoded);
};

extern const struct frame_abi x86_64_frames;
extern const struct frame_abi i386_frames;

#endif
