/* SPDX-License-Identifier: BSD-2-Clause */
#include "arch/kernel_regs.h"

#include "arch/host.h"
#include "base/macros.h"

/* The kernel's `struct pt_regs` is the start of `struct user_regs_struct`. */
#define AT(name) offsetof(struct user_regs_struct, name)

#define TS_COMPAT 0x0002

static const uint8_t dwarf[] = { AT(rax), AT(rdx), AT(rcx), AT(rbx), AT(rsi), AT(rdi),
				 AT(rbp), AT(rsp), AT(r8),  AT(r9),  AT(r10), AT(r11),
				 AT(r12), AT(r13), AT(r14), AT(r15), AT(rip) };

const struct kernel_regs kernel_regs = {
	.dwarf = dwarf,
	.dwarf_count = ARRAY_LEN(dwarf),
	.sp = AT(rsp),
	.syscall_number = AT(orig_rax),
	.syscall_result = AT(rax),
	.red_zone = 128,

	.native = { PROC_ABI_X86_64, 8, 8, { AT(rdi), AT(rsi), AT(rdx), AT(r10), AT(r8), AT(r9) } },
	.compat = { PROC_ABI_I386, 4, 4, { AT(rbx), AT(rcx), AT(rdx), AT(rsi), AT(rdi), AT(rbp) } },
	.marked = { PROC_ABI_X32, 4, 8, { AT(rdi), AT(rsi), AT(rdx), AT(r10), AT(r8), AT(r9) } },
	.status_member = "thread_info.status",
	.compat_bit = TS_COMPAT,
	.mark = 0x40000000,

	.thread_pointer_member = "thread.fsbase",
	.compat_thread_pointer_member = "thread.gsbase",

	.common_size = AT(fs_base),
	.thread_pointer_offset = AT(fs_base),
	.compat_flag_offset = offsetof(struct regs, in_i386_call),
};
