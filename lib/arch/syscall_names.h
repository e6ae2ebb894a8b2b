/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The names and numbers of each ABI's system calls. The tables are constant, and arch.mk generates
 * them from the kernel's headers. The controller uses them too, so nothing here calls libc.
 */
#ifndef ARCH_SYSCALL_NAMES_H
#define ARCH_SYSCALL_NAMES_H

#include <libproc_ext.h>

#define ABI_COUNT (PROC_ABI_RISCV64 + 1)

/* Returns NULL for an unknown ABI. */
const char *syscall_abi_name(enum proc_abi abi);

/* Returns NULL for an unknown ABI, or a number that the kernel's headers did not have. */
const char *syscall_name(enum proc_abi abi, long number);

/* Returns -1 for a name that the ABI does not have. */
long syscall_number(enum proc_abi abi, const char *name);

#endif
