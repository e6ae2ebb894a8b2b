/* SPDX-License-Identifier: BSD-2-Clause */
/* Finding out why the kernel would not let us trace a process; it says EPERM for everything. */
#ifndef CONTROL_REFUSAL_H
#define CONTROL_REFUSAL_H

#include <sys/types.h>

/* Records the reason and its cure. Gives -EBUSY if the process has a tracer, and else -EPERM. */
int refusal_explain(pid_t pid);

#endif
