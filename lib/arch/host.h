/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The constants and types of the processor that the library runs on. Only processes of that
 * processor can be controlled, so they are chosen when the library is built, not by a table.
 *
 * To control a new processor, give its folder a host.h with everything that x86/host.h defines, and
 * implement freestanding.h, regs.h, debug_regs.h, trap.h, displace.h and syscalls.h there, without
 * libc. Name the folder here, and list its files in lib/control/control.mk.
 */
#ifndef ARCH_HOST_H
#define ARCH_HOST_H

#if defined(__x86_64__)
#include "arch/x86/host.h"
#else
#error "lib/arch has no support for this host processor"
#endif

#endif
