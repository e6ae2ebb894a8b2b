/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Running without the C library, as the controller process does. A file that includes this header
 * must be listed in FREESTANDING_SOURCES (control.mk), and may call only other such files.
 */
#ifndef ARCH_FREESTANDING_H
#define ARCH_FREESTANDING_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/syscall.h>

#include "arch/host.h"

/* Compilers copy and clear structures through these, even in freestanding code. */
__asm__(".set memcpy, freestanding_copy\n"
	".set memset, freestanding_fill");

/* SYS(name, arguments...) makes a system call. It gives the result, or a negative errno. */
#define SYS(...) SYS_PADDED(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define SYS_PADDED(name, a, b, c, d, e, f, ...)                                                    \
	freestanding_syscall(SYS_##name, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e),    \
			     (long)(f))

/* A signal's bit in the kernel's masks. */
#define SIGNAL_BIT(signal) ((uint64_t)1 << ((signal)-1))

void *freestanding_copy(void *to, const void *from, size_t size);
void *freestanding_fill(void *to, int byte, size_t size);

/* Installs a handler that runs with every signal blocked, and with SA_RESTART. */
void freestanding_set_handler(int signal, void (*handler)(int));

/* Returns the top of the processor's shadow stack, or 0 if there is none. */
uintptr_t freestanding_shadow_stack(void);

#endif
