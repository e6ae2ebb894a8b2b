/* SPDX-License-Identifier: BSD-2-Clause */
#include "control/refusal.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "base/io.h"

/* Returns the number after `label` near the start of a file, or -1. */
static long read_number(const char *path, const char *label)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	char text[KIB] = "";
	if (fd < 0 || io_read_at(fd, text, sizeof(text) - 1, 0) <= 0)
		return -1;
	const char *found = strstr(text, label);
	return found != NULL ? strtol(found + strlen(label), NULL, 10) : -1;
}

/* Each thread is traced on its own. Returns the first tracer found, or 0. */
static long find_tracer(pid_t pid)
{
	char path[PATH_MAX];
	snprintf(path, sizeof(path), "/proc/%d/task", pid);
	DIR *folder = opendir(path);
	if (folder == NULL)
		return 0;

	long tracer = 0;
	for (const struct dirent *entry; tracer <= 0 && (entry = readdir(folder)) != NULL;) {
		snprintf(path, sizeof(path), "/proc/%d/task/%s/status", pid, entry->d_name);
		tracer = entry->d_name[0] != '.' ? read_number(path, "\nTracerPid:") : 0;
	}
	closedir(folder);
	return MAX(tracer, 0);
}

int refusal_explain(pid_t pid)
{
	long tracer = find_tracer(pid);
	if (tracer != 0)
		return fail(EBUSY,
			    "process %d is already traced by process %ld; detach that first, or "
			    "attach read-only",
			    pid, tracer);

	char path[64];
	snprintf(path, sizeof(path), "/proc/%d/status", pid);
	long owner = read_number(path, "\nUid:");
	if (owner >= 0 && owner != getuid() && geteuid() != 0)
		return fail(
			EPERM,
			"process %d belongs to user %ld; run as that user, or with CAP_SYS_PTRACE",
			pid, owner);

	long scope = read_number("/proc/sys/kernel/yama/ptrace_scope", "");
	if (scope >= 3)
		return fail(
			EPERM,
			"Yama forbids tracing process %d: kernel.yama.ptrace_scope is %ld, which "
			"only a reboot can lower",
			pid, scope);
	if (scope > 0)
		return fail(EPERM,
			    "Yama forbids tracing process %d: kernel.yama.ptrace_scope is %ld; "
			    "set it to 0 with sysctl, or run with CAP_SYS_PTRACE",
			    pid, scope);
	return fail(EPERM,
		    "not permitted to trace process %d: it may be undumpable or more privileged, "
		    "which needs CAP_SYS_PTRACE, or a seccomp or security policy forbids ptrace",
		    pid);
}
