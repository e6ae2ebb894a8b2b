/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Running without the C library, as the controller process does. A file that includes this header
 * must be listed in FREESTANDING_OBJECTS (control.mk), and may call only other such files.
 */
#ifndef ARCH_FREESTANDING_H
#define ARCH_FREESTANDING_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/syscall.h>

#ifndef __x86_64__
#error "lib/arch supports x86-64 hosts only"
#endif

/* Compilers copy and clear structures through these, even in freestanding code. */
__asm__(".set memcpy, freestanding_copy\n"
	".set memset, freestanding_fill");

#define FREESTANDING_PAGE_SIZE 4096

/* Mappings lie below this, unless a program asks for more. */
#define FREESTANDING_ADDR_LIMIT (((uintptr_t)1 << 47) - FREESTANDING_PAGE_SIZE)

/* SYS(name, arguments...) makes a system call. It gives the result, or a negative errno. */
#define SYS(...) SYS_PADDED(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define SYS_PADDED(name, a, b, c, d, e, f, ...)                                                    \
	freestanding_syscall(SYS_##name, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e),    \
			     (long)(f))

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

/* A signal's bit in the kernel's masks. */
#define SIGNAL_BIT(signal) ((uint64_t)1 << ((signal)-1))

void *freestanding_copy(void *to, const void *from, size_t size);
void *freestanding_fill(void *to, int byte, size_t size);

/* The handler runs with every signal blocked, and the call that it interrupts starts again. */
void freestanding_set_handler(int signal, void (*handler)(int));

/* Returns the top of the processor's shadow stack, or 0 if there is none. */
uintptr_t freestanding_shadow_stack(void);

#endif
