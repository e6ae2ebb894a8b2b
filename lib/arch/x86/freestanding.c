/* SPDX-License-Identifier: BSD-2-Clause */
#include "arch/freestanding.h"

#include <signal.h>

#define KERNEL_SA_RESTORER 0x04000000

struct kernel_sigaction {
	void (*handler)(int);
	unsigned long flags;
	void (*restorer)(void);
	uint64_t mask;
};

void *freestanding_copy(void *to, const void *from, size_t size)
{
	void *next = to;
	__asm__ volatile("rep movsb" : "+D"(next), "+S"(from), "+c"(size) : : "memory");
	return to;
}

void *freestanding_fill(void *to, int byte, size_t size)
{
	void *next = to;
	__asm__ volatile("rep stosb" : "+D"(next), "+c"(size) : "a"(byte) : "memory");
	return to;
}

_Static_assert(SYS_rt_sigreturn == 15, "the number below");

__attribute__((naked)) static void return_from_handler(void)
{
	__asm__("mov $15, %eax\n"
		"syscall");
}

void freestanding_set_handler(int signal, void (*handler)(int))
{
	struct kernel_sigaction action = { .handler = handler,
					   .flags = SA_RESTART | KERNEL_SA_RESTORER,
					   .restorer = return_from_handler,
					   .mask = UINT64_MAX };
	SYS(rt_sigaction, signal, &action, NULL, sizeof(action.mask));
}

uintptr_t freestanding_shadow_stack(void)
{
	/* rdsspq %rax, which does nothing where shadow stacks are off or unknown. */
	uintptr_t top = 0;
	__asm__ volatile(".byte 0xf3, 0x48, 0x0f, 0x1e, 0xc8" : "+a"(top));
	return top;
}
