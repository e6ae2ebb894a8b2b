/* SPDX-License-Identifier: BSD-2-Clause */
/* What arch/host.h needs of an x86-64 host, whose targets may also be i386 or x32. */
#ifndef ARCH_X86_HOST_H
#define ARCH_X86_HOST_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/user.h>

/* The system-call ABI of the library itself. */
#define HOST_ABI PROC_ABI_X86_64

/* The smallest page size of any kernel. The size in use is known only at run time. */
#define MIN_PAGE_SIZE 4096

/* Mappings lie below this address, unless a program asks for a higher one. */
#define USER_ADDR_LIMIT (((uintptr_t)1 << 47) - MIN_PAGE_SIZE)

/* The unit of code that a trap replaces. Every instruction is aligned to its size. */
typedef uint8_t code_unit;

#define TRAP_INSTRUCTION 0xcc /* int3 */

/* How far past its trap the processor leaves a thread, and the si_code of that SIGTRAP. */
#define TRAP_ADVANCE 1
#define TRAP_SI_CODE SI_KERNEL

#define RETURN_INSTRUCTION 0xc3 /* ret */

#define MAX_INSTRUCTION_SIZE 15

/* How far the kernel takes a thread back to start a system call again. */
#define SYSCALL_INSTRUCTION_SIZE 2

/* Linkers and JITs align functions to this, and may fill the gap with traps. */
#define FUNCTION_ALIGNMENT 16

/* The most bytes of the stack that a return address and PROC_MAX_ARGS arguments can take. */
#define CALL_STACK_SIZE 28

/* A 64-bit tracer gets the 64-bit layout for any thread; the code segment tells its word size. */
struct regs {
	struct user_regs_struct user;
	bool in_i386_call; /* 64-bit code can make one too, with `int $0x80` */
};

/* What has to change in a copy of an instruction that runs at another address. */
struct movable {
	uint8_t size;
	uint8_t word_size;   /* for which it was decoded */
	uint8_t field_at;    /* of a branch's distance, or of the ModRM byte */
	uint8_t branch_size; /* of that distance, or 0 */
	uint8_t borrowed;    /* the number of a register that it does not use */
	bool borrows : 1;    /* that register in place of the pc, for an operand's address */
	bool calls : 1;
	bool saves_pc : 1; /* in %rcx */
};

/* The bytes that such a copy takes. */
#define DISPLACED_SIZE 24

#define DEBUG_REG_COUNT 4

/* What a thread's debug registers hold. All zeroes is a thread that has never had any. */
struct debug_regs {
	uint64_t addrs[DEBUG_REG_COUNT];
	unsigned long control;
};

/* Makes a system call, and returns its result or a negative errno. */
static inline long freestanding_syscall(long number, long a, long b, long c, long d, long e, long f)
{
	register long r10 __asm__("r10") = d;
	register long r8 __asm__("r8") = e;
	register long r9 __asm__("r9") = f;
	__asm__ volatile("syscall"
			 : "+a"(number)
			 : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
			 : "rcx", "r11", "memory");
	return number;
}

#endif
