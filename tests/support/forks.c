/* SPDX-License-Identifier: BSD-2-Clause */
#include "support/forks.h"

#include <glob.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "support/host.h"

#define HANG_SECONDS 30

void child_fail(const char *what, const char *file, int line)
{
	dprintf(STDERR_FILENO, "%s:%d: in the child: %s (%s)\n", file, line, what, proc_errmsg());
	_exit(1);
}

static bool is_running(const char *stat_path)
{
	char state = '\0';
	FILE *file = fopen(stat_path, "re");
	if (file == NULL) /* it has exited */
		return false;
	bool is_read = fscanf(file, "%*s (%*[^)]) %c", &state) == 1;
	fclose(file);
	return is_read && (state == 'R' || state == 'D');
}

static size_t count_running_threads(void)
{
	glob_t threads;
	ATF_REQUIRE(glob("/proc/self/task/*/stat", 0, NULL, &threads) == 0);
	size_t count = 0;
	for (size_t i = 0; i < threads.gl_pathc; i++)
		count += is_running(threads.gl_pathv[i]);
	globfree(&threads);
	return count;
}

/*
 * Unlike glibc's, a sanitizer's allocator is not locked around a fork, so the child may inherit a
 * lock from any thread that was running. A thread that has only just started uses it too.
 */
static void await_other_threads(void)
{
	for (unsigned waited_ms = 0; count_running_threads() > 1; waited_ms++) {
		ATF_REQUIRE_MSG(waited_ms < HANG_SECONDS * 1000, "another thread never sleeps");
		usleep(1000);
	}
}

pid_t child_start(void)
{
	if (host_is_sanitized())
		await_other_threads();
	pid_t child = fork();
	if (child == 0) {
		signal(SIGALRM, SIG_DFL);
		sigset_t none;
		sigemptyset(&none);
		sigprocmask(SIG_SETMASK, &none, NULL);
		alarm(HANG_SECONDS);
	}
	return child;
}

void child_require_success(pid_t child)
{
	int status = 0;
	ATF_REQUIRE(child > 0 && waitpid(child, &status, 0) == child);
	ATF_REQUIRE_MSG(status != SIGALRM, "the child hung");
	REQUIRE_HEX(0, status);
}

unsigned count_system_calls(void (*work)(const void *), const void *arg)
{
	pid_t child = child_start();
	if (child == 0) {
		CHILD_REQUIRE(ptrace(PTRACE_TRACEME, 0, 0, 0) == 0);
		kill(getpid(), SIGSTOP);
		work(arg);
		syscall(SYS_exit_group, 0);
	}
	int status;
	unsigned stops = 0;
	for (; waitpid(child, &status, 0) == child && WIFSTOPPED(status); stops++)
		ATF_REQUIRE(ptrace(PTRACE_SYSCALL, child, 0, 0) == 0);
	REQUIRE_HEX(0, status);

	/* Each call stops twice, but for the last. The signal makes up for that. */
	return stops / 2 - 1;
}

void child_require_name(struct proc_handle *handle, uint64_t addr, const char *name)
{
	char found[64];
	CHILD_REQUIRE(proc_addr2sym(handle, addr, found, sizeof(found), NULL) == 0);
	CHILD_REQUIRE(strcmp(found, name) == 0);
}

void gate_init(struct gate *gate)
{
	gate->used = false;
	sem_init(&gate->reached, 0, 0);
	sem_init(&gate->opened, 0, 0);
}

void gate_pass(struct gate *gate)
{
	if (atomic_exchange(&gate->used, true))
		return;
	sem_post(&gate->reached);
	TEMP_FAILURE_RETRY(sem_wait(&gate->opened));
}

void gate_await(struct gate *gate)
{
	TEMP_FAILURE_RETRY(sem_wait(&gate->reached));
}

void gate_open(struct gate *gate)
{
	sem_post(&gate->opened);
}
