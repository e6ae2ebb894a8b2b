/* SPDX-License-Identifier: BSD-2-Clause */
#include "support/cores.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>

void crash_build(const char *compiler, const char *output)
{
	sh("%s -g -D_GNU_SOURCE -pthread -o '%s' \"$FIXTURES/target/crash.c\"", compiler, output);
}

bool core_kernel_writes_here(void)
{
	struct rlimit limit;
	const char *pattern = sh("cat /proc/sys/kernel/core_pattern");
	return strncmp(pattern, "core", strlen("core")) == 0 && strchr(pattern, '/') == NULL &&
	       getrlimit(RLIMIT_CORE, &limit) == 0 && limit.rlim_max == RLIM_INFINITY;
}

struct target core_start(const char *command)
{
	if (core_kernel_writes_here())
		setrlimit(RLIMIT_CORE, &(struct rlimit){ RLIM_INFINITY, RLIM_INFINITY });
	return target_start("%s", command);
}

struct crash crash_start(const char *command)
{
	struct crash crash = { .process = core_start(command) };
	char *rest = target_line(&crash.process);
	crash.inner_addr = strtoull(rest, &rest, 16);
	crash.constant_addr = strtoull(rest, &rest, 16);
	crash.variable_addr = strtoull(rest, &rest, 16);
	crash.heap_addr = strtoull(rest, &rest, 16);
	ENSURE(crash.heap_addr != 0, "%s did not start", command);

	pid_t pid = crash.process.pid;
	crash.worker = (pid_t)strtol(sh("ls /proc/%d/task | grep -vx %d", pid, pid), NULL, 10);
	sh("while grep -q '^State:.R' /proc/%d/task/*/status; do :; done", pid);
	return crash;
}

static void run_gdb(pid_t pid, const char *first, const char *path)
{
	/* Reading the debug files would take most of its time. */
	sh("gdb -nx -batch --readnever -p %d %s -ex 'gcore %s' >gdb.log 2>&1 && test -s %s || "
	   "{ cat gdb.log >&2; false; }",
	   pid, first, path, path);
}

void core_by_gcore(pid_t pid, const char *path)
{
	run_gdb(pid, "", path);
}

void core_by_gcore_at_signal(struct target *process, int signal, const char *path)
{
	pid_t pid = process->pid;
	run_gdb(pid,
		signal != 0 ? format("-ex 'shell echo $$ >sender; kill -%d %d' -ex continue",
				     signal, pid)
			    : format("-ex 'shell echo >/proc/%d/fd/0' -ex continue", pid),
		path);
	target_stop(process);
}

bool core_by_death(struct target *process, int signal, const char *path)
{
	if (!core_kernel_writes_here()) {
		core_by_gcore_at_signal(process, signal, path);
		return false;
	}
	if (signal != 0)
		kill(process->pid, signal);
	else
		fputs("\n", process->input);
	fflush(process->input);

	int status = 0;
	ENSURE(waitpid(process->pid, &status, 0) == process->pid && WIFSIGNALED(status) &&
		       WCOREDUMP(status),
	       "no core was dumped; the status is %#x", status);
	fclose(process->input);
	fclose(process->output);
	sh("mv core* %s", path);
	return true;
}
