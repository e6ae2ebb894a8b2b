/* SPDX-License-Identifier: BSD-2-Clause */
/* Walking stacks. */
#ifndef LIBPROC_STACKS_H
#define LIBPROC_STACKS_H

#include <libproc/symbolize.h>
#include <libproc/threads.h>

#ifdef __cplusplus
extern "C" {
#endif

enum proc_stack_end {
	PROC_STACK_COMPLETE,
	PROC_STACK_TRUNCATED,  /* there are more than `max` frames */
	PROC_STACK_UNREADABLE, /* it leads into memory that cannot be read */
	PROC_STACK_NO_RULE,    /* neither unwind data nor a frame pointer leads on */
	PROC_STACK_DAMAGED,    /* it loops, or returns to something that is not code */
	PROC_STACK_GUESSED     /* nothing proves some step, so frames may be missing or wrong */
};

/* Walks a stopped thread's stack, innermost frame first. Returns the frames stored. */
ssize_t proc_unwind(struct proc_handle *handle, pid_t tid, struct proc_addr *frames, size_t max,
		    enum proc_stack_end *end);

/* Reads at most `size` bytes at `addr`, and returns how many; 0 or -1 if there are none. */
typedef ssize_t proc_memory_f(void *arg, uint64_t addr, void *buffer, size_t size);

/* Where a walk starts, and what it reads. With `stack` or `read`, it never reads the target. */
struct proc_unwind_options {
	size_t size;
	pid_t tid;
	bool is_return; /* the pc in `regs` is a return address, as in an outer frame */
	const struct proc_regs *regs; /* of the innermost frame; NULL for those of thread `tid` */
	const void *stack;	      /* a copy of the `stack_size` bytes at `stack_addr` */
	size_t stack_size;
	uint64_t stack_addr;
	proc_memory_f *read; /* for memory outside that copy */
	void *read_arg;
};

/* proc_unwind() from the caller's registers or memory, on any handle with that address space. */
ssize_t proc_unwind_opts(struct proc_handle *handle, const struct proc_unwind_options *options,
			 struct proc_addr *frames, size_t max, enum proc_stack_end *end);

struct proc_frame {
	struct proc_addr addr;
	uint64_t cfa;	       /* its base: the stack pointer before the call, or PROC_UNKNOWN */
	struct proc_regs regs; /* as they are in this frame, as far as they are known */
};

/* The same walk, with more of each frame. `frame_size` is sizeof(struct proc_frame). */
ssize_t proc_unwind_frames(struct proc_handle *handle, const struct proc_unwind_options *options,
			   struct proc_frame *frames, size_t max, size_t frame_size,
			   enum proc_stack_end *end);

#ifdef __cplusplus
}
#endif

#endif
