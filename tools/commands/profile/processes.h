/* SPDX-License-Identifier: BSD-2-Clause */
/* Gives a sampler its processes. Each function returns an exit status. */
#ifndef TOOLS_PROFILE_PROCESSES_H
#define TOOLS_PROFILE_PROCESSES_H

#include "common/family.h"
#include "common/interrupts.h"

#include <sys/resource.h>

struct launch {
	char *const *command;
	struct interrupts *interrupts;
	struct rlimit descriptor_limit;
	bool diverts_output; /* the command's standard output is to be our standard error */
};

/* Runs a command, which is sampled from its exec on. Stores its pid if it could be run. */
int processes_launch(struct proc_sampler *sampler, const struct launch *launch, pid_t *pid);

/* Takes running processes, and the descendants that they have. `count` tells how many in all. */
int processes_attach(struct proc_sampler *sampler, const struct pid_list *pids, size_t *count);

#endif
