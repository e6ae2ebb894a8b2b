/* SPDX-License-Identifier: BSD-2-Clause */
/* How a system call has ended. */
#ifndef TOOLS_TRUSS_RESULT_H
#define TOOLS_TRUSS_RESULT_H

#include "common/output.h"

/* Returns the errno or the kernel's code for a restart, or 0. */
static inline int result_error(const struct proc_record *record)
{
	bool has_failed = record->has_result && record->result < 0 && record->result >= -MAX_ERRNO;
	return has_failed ? (int)-record->result : 0;
}

static inline bool result_is_success(const struct proc_record *record)
{
	return record->has_result && result_error(record) == 0;
}

/* Whether a signal has cut the call short. The program sees EINTR, or else the call is repeated. */
bool error_is_restart(int error);

/* Prints ENOENT, or E600 for an error without a name. */
void print_error(struct output *out, int error);

#endif
