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
	PROC_STACK_DAMAGED     /* it loops, or returns to something that is not code */
};

/* Walks a stopped thread's stack, innermost frame first. Returns the frames stored. */
ssize_t proc_unwind(struct proc_handle *handle, pid_t tid, struct proc_addr *frames, size_t max,
		    enum proc_stack_end *end);

#ifdef __cplusplus
}
#endif

#endif
