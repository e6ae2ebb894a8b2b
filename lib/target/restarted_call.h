/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * After a stop, the kernel resumes a timed wait as restart_syscall, and tells no one which call
 * that was. But it does so for four calls only, and leaves their arguments in the registers.
 */
#ifndef TARGET_RESTARTED_CALL_H
#define TARGET_RESTARTED_CALL_H

#include <libproc_ext.h>

#include "target/memory.h"

/* Returns the name of the one call that the arguments fit, or NULL. */
const char *restarted_call_name(const struct memory *memory, const uint64_t args[PROC_MAX_ARGS]);

#endif
