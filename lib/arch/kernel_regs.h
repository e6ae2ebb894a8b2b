/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Where a BPF program finds a thread's registers in the host's kernel. A register is given by its
 * offset in the kernel's `struct pt_regs`, and other state by its member of `struct task_struct`.
 */
#ifndef ARCH_KERNEL_REGS_H
#define ARCH_KERNEL_REGS_H

#include <libproc_ext.h>

struct kernel_abi {
	enum proc_abi abi;
	uint8_t pointer_size;
	uint8_t arg_size;
	uint8_t args[PROC_MAX_ARGS];
};

struct kernel_regs {
	const uint8_t *dwarf; /* of 64-bit code, by DWARF's numbers */
	size_t dwarf_count;
	uint8_t sp;
	uint8_t syscall_number; /* its low 32 bits; -1 once the call has replaced all registers */
	uint8_t syscall_result;
	size_t red_zone;

	struct kernel_abi native;
	struct kernel_abi compat; /* of the calls during which `status_member` has `compat_bit` */
	struct kernel_abi marked; /* of the other calls whose number is at least `mark` */
	const char *status_member;
	uint32_t compat_bit;
	uint32_t mark;

	const char *thread_pointer_member;
	const char *compat_thread_pointer_member;

	/* A `struct regs` is this many bytes of the kernel's, and then zeroes but for two offsets.
	 */
	size_t common_size;
	size_t thread_pointer_offset;
	size_t compat_flag_offset; /* of a bool */
};

extern const struct kernel_regs kernel_regs;

#endif
