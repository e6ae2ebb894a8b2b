/* SPDX-License-Identifier: BSD-2-Clause */
/* Asking the host's own seccomp filters about a system call, which they may answer by killing. */
#ifndef CONTROL_CLIENT_SANDBOX_H
#define CONTROL_CLIENT_SANDBOX_H

#include <stdbool.h>

/* Has a child make a call with one argument, and tells if it failed to end with errno `expected`.
 */
bool sandbox_forbids(long number, long argument, int expected);

#endif
