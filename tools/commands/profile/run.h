/* SPDX-License-Identifier: BSD-2-Clause */
/* Samples processes from the attach or the launch to the exit status, and writes the profile. */
#ifndef TOOLS_PROFILE_RUN_H
#define TOOLS_PROFILE_RUN_H

#include "common/family.h"
#include "common/target.h"

/* A record of the kernel's has less than 64 KiB. */
#define MAX_STACK_KIB 63

struct profile_settings {
	struct target target; /* for where debug files are */
	struct pid_list pids;
	char *const *command; /* or NULL */
	const char *output_path;
	unsigned hertz; /* each of these three is 0 if it was not given */
	unsigned seconds;
	unsigned stack_kib;
	bool with_source;
};

/* Returns an exit status. If a signal has killed the command, this process dies of it too. */
int profile_run(struct profile_settings *settings);

#endif
