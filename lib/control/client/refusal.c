/* SPDX-License-Identifier: BSD-2-Clause */
#include "control/client/refusal.h"

#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

#include "base/error.h"
#include "control/client/sandbox.h"
#include "target/live/permission.h"
#include "target/live/process.h"
#include "target/live/status.h"

#define ALSO "; besides, "

/* No process has the id 0, so unless a filter steps in, the kernel says ESRCH. */
bool refusal_is_by_filter(void)
{
	return sandbox_forbids(SYS_ptrace, PTRACE_SEIZE, ESRCH);
}

struct findings {
	char obstacle[OBSTACLE_SIZE]; /* or "" */
	pid_t tracer;		      /* or 0 */
};

/* Each thread has credentials and a tracer of its own. */
static void examine_thread(pid_t tid, struct findings *findings)
{
	if (findings->obstacle[0] == '\0')
		permission_find_obstacle(tid, ACCESS_TRACE, findings->obstacle);

	struct status status;
	AUTO_CLOSE int folder = process_open_folder(tid);
	if (findings->tracer == 0 && status_read(folder, &status) == 0)
		findings->tracer = status.tracer;
}

static void examine(pid_t pid, struct findings *findings)
{
	CLEANUP(process_deinit) struct process process = { pid, process_open_folder(pid), -1 };
	ssize_t room = process_threads(&process, NULL, 0);
	AUTO_FREE pid_t *tids = room > 0 ? calloc((size_t)room, sizeof(*tids)) : NULL;
	ssize_t count = tids != NULL ? process_threads(&process, tids, (size_t)room) : 0;
	for (ssize_t i = 0; i < MIN(count, room); i++)
		examine_thread(tids[i], findings);
	if (count <= 0)
		examine_thread(pid, findings);
}

/* Names all causes at once, since no remedy works while another cause remains. */
int refusal_explain(pid_t pid)
{
	struct findings findings = { .tracer = 0 };
	examine(pid, &findings);

	char tracer[128] = "";
	if (findings.tracer != 0)
		snprintf(tracer, sizeof(tracer),
			 "is already traced by process %d; detach that first, as a process can "
			 "have only one tracer",
			 findings.tracer);
	bool by_filter = refusal_is_by_filter();
	bool by_obstacle = findings.obstacle[0] != '\0';
	if (!by_filter && !by_obstacle && findings.tracer != 0)
		return fail(EBUSY, "process %d %s", pid, tracer);
	if (!by_filter && !by_obstacle)
		return fail(EPERM, "no permission to trace process %d: %s", pid,
			    permission_fallback_reason());

	return fail(EPERM, "no permission to trace process %d: %s%s%s%s%s", pid,
		    by_filter ? "our seccomp filter forbids ptrace(); run outside this sandbox, or "
				"allow the call in its profile"
			      : "",
		    by_filter && by_obstacle ? ALSO : "", findings.obstacle,
		    findings.tracer != 0 ? ALSO "it " : "", tracer);
}
