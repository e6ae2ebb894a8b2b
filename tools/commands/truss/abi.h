/* SPDX-License-Identifier: BSD-2-Clause */
/* What sets a system call ABI apart from the table: its sizes, and the rows that it has instead. */
#ifndef TOOLS_TRUSS_ABI_H
#define TOOLS_TRUSS_ABI_H

#include "commands/truss/table.h"

/* A list ends with a NULL name. */
struct numbered_call {
	long number;
	const char *name;
};

struct abi {
	const char *name; /* as proc_abi_name() gives it */
	struct data_model model;

	/* For chown32, clock_gettime64, futex_time64 and the like, which use chown's row and so on
	 */
	struct data_model wide_model;

	const struct row *rows[2]; /* these are searched before the table; or NULL */
	const struct numbered_call
		*newer_calls; /* its own that the build's headers may lack; or NULL */
};

extern const struct abi abi_x86_64, abi_i386, abi_x32;

#endif
