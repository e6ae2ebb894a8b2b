/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Finding out why the kernel keeps us from a process. It says EPERM for everything, so we repeat
 * the checks of its __ptrace_may_access(), in their order, on what /proc shows to anyone.
 */
#ifndef TARGET_LIVE_PERMISSION_H
#define TARGET_LIVE_PERMISSION_H

#include <stdbool.h>
#include <sys/types.h>

/* What is wanted of a process. Each needs all that the one before it needs. */
enum access {
	ACCESS_MAPS,
	ACCESS_MEMORY,
	ACCESS_TRACE
};

enum yama_scope {
	YAMA_OFF,
	YAMA_DESCENDANTS,
	YAMA_CAPABILITY,
	YAMA_NOBODY
};

long permission_yama_scope(void);

#define OBSTACLE_SIZE 400

/*
 * Writes what forbids an access, and remedies that are each enough to allow it. Returns false if
 * the credentials and Yama allow it. `tid` is a thread that has not exited.
 */
bool permission_find_obstacle(pid_t tid, enum access access, char text[OBSTACLE_SIZE]);

/* For a refusal that nothing else explains. */
const char *permission_fallback_reason(void);

/* Records why a reading has been refused, and gives -EPERM. */
int permission_fail(pid_t pid, pid_t tid, enum access access);

#endif
