/* SPDX-License-Identifier: BSD-2-Clause */
/* The system calls at which the client wants stops. The host fills it, and the controller asks. */
#ifndef CONTROL_SYSCALL_SET_H
#define CONTROL_SYSCALL_SET_H

#include <stdbool.h>

#include "arch/syscall_names.h"

/* All zeroes is every call. */
struct syscall_set {
	bool limited;
	uint8_t bits[ABI_COUNT][PROC_MAX_SYSCALLS / 8];
};

static inline void syscall_set_add(struct syscall_set *set, enum proc_abi abi, size_t number)
{
	set->bits[abi][number / 8] |= (uint8_t)(1U << number % 8);
}

static inline bool syscall_set_has(const struct syscall_set *set, struct proc_syscall_id id)
{
	size_t number = (size_t)id.number;
	return !set->limited || (number < PROC_MAX_SYSCALLS &&
				 (set->bits[id.abi][number / 8] >> number % 8 & 1) != 0);
}

#endif
