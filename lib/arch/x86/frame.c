/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Stack frames of x86-64 and i386.
 *
 * Three kinds of code need a pattern. A signal handler returns to a trampoline that calls
 * sigreturn: glibc has unwind data for it, but musl and some 32-bit vDSOs have none. musl has none
 * either where a thread starts. And glibc ends the unwind data of clone() and clone3() before the
 * system call, because the child returns on another stack.
 */
#include "arch/frame.h"

#include "arch/x86/dwarf_regs.h"
#include "base/macros.h"

#define CODE(bytes) .code = (bytes), .size = sizeof(bytes) - 1
#define SAVED(...)  (const unsigned char[]){ __VA_ARGS__ }, sizeof((unsigned char[]){ __VA_ARGS__ })

/* The general registers of `struct sigcontext`. On i386 the trap and error numbers lie between. */
#define X86_64_SIGCONTEXT                                                                          \
	SAVED(R8, R9, R10, R11, R12, R13, R14, R15, RDI, RSI, RBP, RBX, RDX, RAX, RCX, RSP, RIP)
#define I386_SIGCONTEXT                                                                            \
	SAVED(EDI, ESI, EBP, ESP, EBX, EDX, ECX, EAX, NOT_A_REGISTER, NOT_A_REGISTER, EIP)

static const struct frame_pattern x86_64_patterns[] = {
	/* mov $SYS_rt_sigreturn, %rax; syscall */
	{ CODE("\x48\xc7\xc0\x0f\0\0\0\x0f\x05"), .max_pc_offset = 7,
	  .layout = { FRAME_SIGNAL, RSP, 40, X86_64_SIGCONTEXT } },
	/* syscall; test %rax, %rax; jl error; je child; ret */
	{ CODE("\x0f\x05\x48\x85\xc0\x7c?\x74\x01\xc3"), .max_pc_offset = 9,
	  .layout = { FRAME_CLONE, RSP, 0, SAVED(RIP) } },
	/* xor %ebp, %ebp; pop %rdi; call *%r9 */
	{ CODE("\x31\xed\x5f\x41\xff\xd1"),
	  .layout = { .kind = FRAME_OUTERMOST, .base_register = RSP } },
	/* xor %rbp, %rbp; mov %rsp, %rdi; lea _DYNAMIC, %rsi; and $-16, %rsp; call _start_c */
	{ CODE("\x48\x31\xed\x48\x89\xe7\x48\x8d\x35????\x48\x83\xe4\xf0\xe8????"),
	  .layout = { .kind = FRAME_OUTERMOST, .base_register = RSP } },
};

static const struct frame_pattern i386_patterns[] = {
	/* pop %eax; mov $SYS_sigreturn, %eax; int $0x80 */
	{ CODE("\x58\xb8\x77\0\0\0\xcd\x80"),
	  .layout = { FRAME_SIGNAL, ESP, 20, I386_SIGCONTEXT } },
	/* The same, after its pop */
	{ CODE("\xb8\x77\0\0\0\xcd\x80"), .max_pc_offset = 5,
	  .layout = { FRAME_SIGNAL, ESP, 16, I386_SIGCONTEXT } },
	/* mov $SYS_rt_sigreturn, %eax; int $0x80 */
	{ CODE("\xb8\xad\0\0\0\xcd\x80"), .max_pc_offset = 5,
	  .layout = { FRAME_SIGNAL, ESP, 176, I386_SIGCONTEXT } },
	/* int $0x80; pop %edi; pop %esi; pop %ebx; test %eax, %eax */
	{ CODE("\xcd\x80\x5f\x5e\x5b\x85\xc0"), .max_pc_offset = 2,
	  .layout = { FRAME_CLONE, ESP, 0, SAVED(EDI, ESI, EBX, EIP) } },
	/* int $0x80; test %eax, %eax; je child; pop %esi; pop %ebx */
	{ CODE("\xcd\x80\x85\xc0\x74?\x5e\x5b"), .max_pc_offset = 6,
	  .layout = { FRAME_CLONE, ESP, 0, SAVED(ESI, EBX, EIP) } },
};

const struct frame_abi x86_64_frames = {
	.word_size = 8,
	.red_zone_size = 128,
	.registers = RIP + 1,
	.sp = RSP,
	.fp = RBP,
	.pc = RIP,
	.return_register = RIP,
	.result_register = RAX,
	.preserved = REGISTER_BIT(RBX) | REGISTER_BIT(RBP) | REGISTER_BIT(R12) | REGISTER_BIT(R13) |
		     REGISTER_BIT(R14) | REGISTER_BIT(R15),
	.at_entry = { FRAME_ENTRY, RSP, 0, SAVED(RIP) },
	.by_pointer = { FRAME_POINTER, RBP, 0, SAVED(RBP, RIP) },
	.patterns = x86_64_patterns,
	.pattern_count = ARRAY_LEN(x86_64_patterns),
};

const struct frame_abi i386_frames = {
	.word_size = 4,
	.registers = EIP + 1,
	.sp = ESP,
	.fp = EBP,
	.pc = EIP,
	.return_register = EIP,
	.result_register = EAX,
	.preserved = REGISTER_BIT(EBX) | REGISTER_BIT(EBP) | REGISTER_BIT(ESI) | REGISTER_BIT(EDI),
	.pushes_arguments = true,
	.at_entry = { FRAME_ENTRY, ESP, 0, SAVED(EIP) },
	.by_pointer = { FRAME_POINTER, EBP, 0, SAVED(EBP, EIP) },
	.patterns = i386_patterns,
	.pattern_count = ARRAY_LEN(i386_patterns),
};
