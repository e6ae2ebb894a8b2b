/* SPDX-License-Identifier: BSD-2-Clause */
/* The DWARF numbers of the general registers of x86-64 and of i386. */
#ifndef ARCH_X86_DWARF_REGS_H
#define ARCH_X86_DWARF_REGS_H

enum {
	RAX,
	RDX,
	RCX,
	RBX,
	RSI,
	RDI,
	RBP,
	RSP,
	R8,
	R9,
	R10,
	R11,
	R12,
	R13,
	R14,
	R15,
	RIP
};

enum {
	EAX,
	ECX,
	EDX,
	EBX,
	ESP,
	EBP,
	ESI,
	EDI,
	EIP
};

#endif
