/* SPDX-License-Identifier: BSD-2-Clause */
/* Finding out why the kernel would not let us trace a process; it says EPERM for everything. */
#ifndef CONTROL_CLIENT_REFUSAL_H
#define CONTROL_CLIENT_REFUSAL_H

#include <stdbool.h>
#include <sys/types.h>

/* Whether a seccomp filter of ours forbids ptrace(), by any errno or by killing the caller. */
bool refusal_is_by_filter(void);

/* Records each cause and its remedy. Gives -EBUSY if a tracer is the only one, and else -EPERM. */
int refusal_explain(pid_t pid);

#endif
