/* SPDX-License-Identifier: BSD-2-Clause */
/* A trace begins after the exec that starts a command. This makes a record of what is known of it.
 */
#ifndef TOOLS_TRUSS_FIRST_EXEC_H
#define TOOLS_TRUSS_FIRST_EXEC_H

#include "commands/truss/catalog.h"

#include <limits.h>

/* Start with all zeroes. The record points into the structure and the command. */
struct first_exec {
	bool is_pending;
	struct proc_record record; /* the caller sets its time */

	char path[PATH_MAX];
	struct proc_data data[1 + PROC_MAX_COPY_LIST]; /* the path, then the arguments */
	const struct proc_data *data_pointers[1 + PROC_MAX_COPY_LIST];
	struct proc_value values[2];
	const struct proc_value *value_pointers[2];
};

/* Sets `is_pending`, unless the process does not tell which file it was started from. */
void first_exec_init(struct first_exec *exec, const struct catalog *catalog,
		     struct proc_handle *handle, char *const *command);

#endif
