/* SPDX-License-Identifier: BSD-2-Clause */
/* Asking the host's own seccomp filters about a system call, which they may answer by killing. */
#ifndef CONTROL_CLIENT_SANDBOX_H
#define CONTROL_CLIENT_SANDBOX_H

#include <stdbool.h>

/*
 * Has a child make a call with one argument. Returns true unless the call gives the errno
 * `expected`, where 0 means success.
 */
bool sandbox_forbids(long number, long argument, int expected);

#endif
