/* SPDX-License-Identifier: BSD-2-Clause */
/* Resolves the requests in each object as it is loaded, and adds points at their sites. */
#ifndef TRACE_INSTALL_H
#define TRACE_INSTALL_H

#include "trace/points.h"

/* After an attach, a launch or an exec. */
int install_in_new_program(struct trace_process *process);

/* Also forgets the objects that have been unloaded. */
int install_in_new_objects(struct trace_process *process);

/* Adds an action with all the points that it needs. They have yet to be armed. */
int install_action(struct trace_process *process, uint64_t addr, const struct action *action,
		   const struct arguments *arguments);

#endif
