/* SPDX-License-Identifier: BSD-2-Clause */
/* The target's processor, and what a tracer would otherwise have to know about it. */
#ifndef LIBPROC_PROCESSOR_H
#define LIBPROC_PROCESSOR_H

#include <libproc/syscalls.h>

#ifdef __cplusplus
extern "C" {
#endif

#define PROC_NO_REG (-1)

struct proc_processor {
	const char *name; /* such as "x86_64" or "aarch64"; NULL if the library does not know it */
	unsigned machine; /* EM_* */
	unsigned elf_class;  /* ELFCLASS32 or ELFCLASS64 */
	unsigned byte_order; /* ELFDATA2LSB or ELFDATA2MSB */

	enum proc_abi syscall_abi; /* the usual one of its programs, or PROC_ABI_UNKNOWN */
	uint64_t syscall_abis;	   /* bit N is set if a program could call ABI N */

	size_t page_size; /* of the process; 0 for a file */

	/* Indexes into the `dwarf` array of struct proc_regs, or PROC_NO_REG */
	int sp_reg;
	int pc_reg;
	int result_reg; /* holds a function's integer result */

	/*
	 * A function that pops its arguments returns with an sp up to this much above `return_sp`.
	 */
	unsigned max_callee_pop;

	const char *gdb_architecture; /* such as "i386:x86-64"; NULL without named registers */
};

/* An exec may change the answer. `processor_size` is sizeof(struct proc_processor). */
int proc_get_processor(struct proc_handle *handle, struct proc_processor *processor,
		       size_t processor_size);

enum proc_uprobe_site {
	PROC_UPROBE_SAFE,   /* a kernel uprobe can go here */
	PROC_UPROBE_UNSAFE, /* the kernel may refuse the instruction, or run it wrongly */
	PROC_UPROBE_TRAPPED /* a trap is here, such as a uprobe's; the handle's own are not seen */
};

/* Examines the instruction at `addr` in the process. Returns an enum proc_uprobe_site, or -1. */
int proc_classify_uprobe_site(struct proc_handle *handle, uint64_t addr);

/*
 * For a thread that is stopped at `return_addr` with the stack pointer `sp`. Returns 0 if its stack
 * shows that it came there by a jump and not by a return, and 1 if it may have returned.
 */
int proc_may_have_returned(struct proc_handle *handle, uint64_t return_addr, uint64_t sp);

#ifdef __cplusplus
}
#endif

#endif
