/* SPDX-License-Identifier: BSD-2-Clause */
/* A child of the host that waits to be traced before it runs a command. One thread uses it. */
#ifndef CONTROL_CLIENT_LAUNCH_H
#define CONTROL_CLIENT_LAUNCH_H

#include <libproc.h>

struct command {
	const char *file;
	char *const *argv;
	char *const *envp;	 /* or NULL for the host's */
	proc_child_func prepare; /* or NULL */
	void *arg;
};

struct launch {
	pid_t pid;
	int pidfd;
	int socket;
	int *exec_errno; /* in shared memory, since `prepare` may close every descriptor */
};

/* Forks the child, and waits until `tracer` may trace it. launch_deinit() follows in any case. */
int launch_init(struct launch *launch, const struct command *command, pid_t tracer);

/* Kills and reaps the child, unless the caller has taken `pidfd`. */
void launch_deinit(struct launch *launch);

/* Lets the child go on to its exec. */
void launch_proceed(const struct launch *launch);

/* Explains a child that ended, with this wait status, before its exec. */
int launch_failure(const struct launch *launch, const struct command *command, int status);

/* Waits for a child to end. The host may have reaped it, or have told the kernel to. */
void launch_reap(int pidfd);

#endif
