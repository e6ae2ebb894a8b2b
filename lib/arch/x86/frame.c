/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Stack frames of x86-64 and i386.
 *
 * Some code needs a pattern. A signal handler returns to a trampoline that calls
 * sigreturn: glibc has unwind data for it, but musl and some 32-bit vDSOs have none. musl has none
 * either where a thread starts. glibc ends the unwind data of clone() and clone3() before the
 * system call, because the child returns on another stack. And its unwind data for the code to
 * which makecontext()'s function returns claims a caller, though there is none.
 */
#include "arch/frame.h"

#include "arch/x86/dwarf_regs.h"
#include "arch/x86/x86.h"
#include "base/macros.h"

#define CODE(bytes) .code = (bytes), .size = sizeof(bytes) - 1
#define SAVED(...)                                                                                 \
	.saved = (const unsigned char[]){ __VA_ARGS__ },                                           \
	.count = sizeof((unsigned char[]){ __VA_ARGS__ })

/* The general registers of `struct sigcontext`. On i386 the trap and error numbers lie between. */
#define X86_64_SIGCONTEXT                                                                          \
	SAVED(R8, R9, R10, R11, R12, R13, R14, R15, RDI, RSI, RBP, RBX, RDX, RAX, RCX, RSP, RIP)
#define I386_SIGCONTEXT                                                                            \
	SAVED(EDI, ESI, EBP, ESP, EBX, EDX, ECX, EAX, NOT_A_REGISTER, NOT_A_REGISTER, EIP)

#define OUTERMOST(sp) .layout = { .kind = FRAME_OUTERMOST, .base_register = (sp) }

/* A retpoline jumps by a return, so the top of its stack is the target and not a caller. */
#define RETPOLINE(sp, word_size, pc) .layout = { FRAME_CALL, (sp), (word_size), SAVED(pc) }
#define SPECULATION_TRAP	     "\x0f\xae\xe8\xeb\xf9"

/* mov %rbx, %rsp; mov (%rsp), %rdi; test %rdi, %rdi; je end; call setcontext */
#define START_CONTEXT "\x48\x89\xdc\x48\x8b\x3c\x24\x48\x85\xff\x74?\xe8"

static const struct frame_pattern x86_64_patterns[] = {
	/* mov $SYS_rt_sigreturn, %rax; syscall */
	{ CODE("\x48\xc7\xc0\x0f\0\0\0\x0f\x05"), .max_pc_offset = 7,
	  .layout = { FRAME_SIGNAL, RSP, 40, X86_64_SIGCONTEXT } },
	/* syscall; test %rax, %rax; jl error; je child; ret */
	{ CODE("\x0f\x05\x48\x85\xc0\x7c?\x74\x01\xc3"), .max_pc_offset = 9,
	  .layout = { FRAME_CLONE, RSP, 0, SAVED(RIP) } },
	/* syscall; test %eax, %eax; jne parent; xor %ebp, %ebp; pop %rdi */
	{ CODE("\x0f\x05\x85\xc0\x75?\x31\xed\x5f"), .max_pc_offset = 4,
	  .layout = { FRAME_CLONE, RSP, 0, SAVED(RIP) } },
	/* xor %ebp, %ebp; pop %rdi; call *%r9; then the thread exits */
	{ CODE("\x31\xed\x5f\x41\xff\xd1"), .max_pc_offset = 14, OUTERMOST(RSP) },
	{ CODE(START_CONTEXT), .max_pc_offset = 25, OUTERMOST(RSP) },
	{ CODE("\xf3\x0f\x1e\xfa" START_CONTEXT), OUTERMOST(RSP) },
	/* lfence; jmp back; mov %reg, (%rsp); ret: gcc's retpoline. clang's and lld's use %r11. */
	{ CODE(SPECULATION_TRAP "?\x89?\x24\xc3"), .min_pc_offset = 5, .max_pc_offset = 9,
	  RETPOLINE(RSP, 8, RIP) },
	{ CODE("\x4c\x89\x1c\x24\xc3"), .max_pc_offset = 4, RETPOLINE(RSP, 8, RIP) },
	/* endbr64; push %rbp; mov %rsp, %rbp */
	{ CODE("\xf3\x0f\x1e\xfa\x55\x48\x89\xe5"), .layout = { FRAME_ENTRY, RSP, 0, SAVED(RIP) } },
	{ CODE("\x55\x48\x89\xe5"), .layout = { FRAME_ENTRY, RSP, 0, SAVED(RIP) } },
	{ CODE("\x55\x48\x89\xe5"), .min_pc_offset = 1, .max_pc_offset = 1,
	  .layout = { FRAME_ENTRY, RSP, 8, SAVED(RIP) } },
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
	/* mov (%esp), %reg; ret. Its caller may have the frame's base in a scratch register. */
	{ CODE("\x8b?\x24\xc3"), .max_pc_offset = 3,
	  .layout = { FRAME_CALL, ESP, 0, SAVED(EIP),
		      .also_preserved =
			      REGISTER_BIT(EAX) | REGISTER_BIT(ECX) | REGISTER_BIT(EDX) } },
	/* lfence; jmp back; mov %reg, (%esp); ret */
	{ CODE(SPECULATION_TRAP "\x89?\x24\xc3"), .min_pc_offset = 5, .max_pc_offset = 8,
	  RETPOLINE(ESP, 4, EIP) },
	/* lea (%esp,%ebx,4), %esp; cmpl $0, (%esp); je end; call setcontext */
	{ CODE("\x8d\x24\x9c\x83\x3c\x24\0\x74?\xe8"), .max_pc_offset = 30, OUTERMOST(ESP) },
};

/* The size of `call *operand`, without prefixes. `code` has at least two bytes. */
static size_t indirect_call_size(const unsigned char *code, size_t size)
{
	unsigned mode = code[1] >> 6;
	unsigned base = code[1] & 7;
	if (code[0] != 0xff || (code[1] >> 3 & 7) != 2)
		return 0;
	if (mode == 3)
		return 2;

	bool has_sib = base == 4;
	if (has_sib && size > 2)
		base = code[2] & 7;
	size_t displacement = mode == 2 || (mode == 0 && base == 5) ? 4 : mode;
	return 2 + has_sib + displacement;
}

static bool ends_with_call(const unsigned char *code, size_t size)
{
	if (size >= 5 && code[size - 5] == 0xe8)
		return true;
	for (size_t length = 2; length <= MIN(size, 7); length++)
		if (indirect_call_size(code + size - length, length) == length)
			return true;
	return false;
}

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
	.ends_with_call = ends_with_call,
	.decode = x86_64_decode,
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
	.ends_with_call = ends_with_call,
	.decode = i386_decode,
};
