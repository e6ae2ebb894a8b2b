/* SPDX-License-Identifier: BSD-2-Clause */
#include "commands/profile/processes.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/*
 * /proc lists processes by their ids, so a pass finds a child before its parent only if the ids
 * wrapped around in between. But in a family that keeps forking, every pass finds someone new.
 */
#define MAX_PASSES 8

struct family {
	struct proc_sampler *sampler;
	struct pid_list members;
	size_t taken;
	size_t refused;
};

/* The child waits for a byte, and answers with an errno if the exec fails. */
static _Noreturn void run_child(const struct launch *launch, int channel)
{
	char go;
	if (read(channel, &go, sizeof(go)) == sizeof(go)) {
		if (launch->diverts_output)
			dup2(STDERR_FILENO, STDOUT_FILENO);
		interrupts_restore(launch->interrupts);
		setrlimit(RLIMIT_NOFILE, &launch->descriptor_limit);
		execvp(launch->command[0], launch->command);
		int error = errno;
		send(channel, &error, sizeof(error), MSG_NOSIGNAL);
	}
	_exit(EXIT_FAILURE);
}

static int complain_of_command(const struct launch *launch, int error)
{
	return complain("cannot run %s: %s", launch->command[0], strerror(error));
}

static int release_child(struct proc_sampler *sampler, const struct launch *launch, pid_t child,
			 int channel)
{
	if (proc_sampler_add_process(sampler, child, PROC_SAMPLE_FROM_EXEC) != 0)
		return complain_of_library();
	int error = 0;
	if (send(channel, "", 1, MSG_NOSIGNAL) < 0 || read(channel, &error, sizeof(error)) < 0)
		error = errno;
	return error == 0 ? EXIT_SUCCESS : complain_of_command(launch, error);
}

int processes_launch(struct proc_sampler *sampler, const struct launch *launch, pid_t *pid)
{
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
		return complain_of_command(launch, errno);
	pid_t child = fork();
	if (child == 0) {
		close(ends[0]);
		run_child(launch, ends[1]);
	}

	int status = child < 0 ? complain_of_command(launch, errno) : EXIT_SUCCESS;
	close(ends[1]);
	if (child > 0)
		status = release_child(sampler, launch, child, ends[0]);
	close(ends[0]);
	if (status == EXIT_SUCCESS)
		*pid = child;
	else if (child > 0)
		waitpid(child, NULL, 0);
	return status;
}

static void add_if_child(void *arg, pid_t pid, pid_t parent)
{
	struct family *family = arg;
	if (!pid_list_has(&family->members, parent) || pid_list_has(&family->members, pid) ||
	    pid == getpid())
		return;
	pid_list_add(&family->members, pid);

	/* One that has ended meanwhile is no loss. */
	if (proc_sampler_add_process(family->sampler, pid, 0) == 0)
		family->taken++;
	else if (errno != ESRCH && family->refused++ == 0)
		complain("a child is left out: %s", proc_errmsg());
}

/*
 * A child that is born after its parent was taken inherits the sampling, and one that was born
 * before is found by this pass or the next. To take the first kind too does no harm.
 */
static void take_descendants(struct family *family)
{
	size_t known = 0;
	for (int pass = 0; pass < MAX_PASSES && known < family->members.count; pass++) {
		known = family->members.count;
		family_visit(add_if_child, family);
	}
	if (family->refused > 1)
		complain("%zu children in all are left out", family->refused);
}

int processes_attach(struct proc_sampler *sampler, const struct pid_list *pids, size_t *count)
{
	for (size_t i = 0; i < pids->count; i++)
		if (proc_sampler_add_process(sampler, pids->pids[i], 0) != 0)
			return complain_of_library();

	struct family family = { .sampler = sampler, .taken = pids->count };
	for (size_t i = 0; i < pids->count; i++)
		pid_list_add(&family.members, pids->pids[i]);
	take_descendants(&family);
	free(family.members.pids);
	*count = family.taken;
	return EXIT_SUCCESS;
}
