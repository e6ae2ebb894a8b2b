/* SPDX-License-Identifier: BSD-2-Clause */
#include "arch/core_regs.h"

#include "arch/x86/user_regs.h"
#include "base/macros.h"

static const uint8_t dwarf_64[] = { RAX, RDX, RCX, RBX, RSI, RDI, RBP, RSP, R8,
				    R9,	 R10, R11, R12, R13, R14, R15, RIP };
static const uint8_t dwarf_32[] = { EAX, ECX, EDX, EBX, ESP, EBP, ESI, EDI, EIP };

const struct core_regs x86_64_core_regs = {
	.count = COUNT_64,
	.named = { [REG_PC] = RIP, [REG_SP] = RSP, [REG_RVAL1] = RAX, [REG_RVAL2] = RDX },
	.flags = RFLAGS,
	.syscall_number = ORIG_RAX,
	.syscall_args = { RDI, RSI, RDX, R10, R8, R9 },
	.dwarf = dwarf_64,
	.dwarf_count = ARRAY_LEN(dwarf_64),
};

const struct core_regs i386_core_regs = {
	.count = COUNT_32,
	.named = { [REG_PC] = EIP, [REG_SP] = ESP, [REG_RVAL1] = EAX, [REG_RVAL2] = EDX },
	.flags = EFLAGS,
	.syscall_number = ORIG_EAX,
	.syscall_args = { EBX, ECX, EDX, ESI, EDI, EBP },
	.dwarf = dwarf_32,
	.dwarf_count = ARRAY_LEN(dwarf_32),
};
