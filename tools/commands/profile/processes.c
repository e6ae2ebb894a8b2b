/* SPDX-License-Identifier: BSD-2-Clause */
#include "commands/profile/processes.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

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
	struct pid_list *family = arg;
	if (pid_list_has(family, parent) && pid != getpid())
		pid_list_add(family, pid);
}

/* Returns how many could be taken. One that has ended meanwhile is no loss. */
static size_t take_descendants(struct proc_sampler *sampler, const pid_t *pids, size_t count)
{
	size_t taken = 0;
	size_t refused = 0;
	for (size_t i = 0; i < count; i++) {
		if (proc_sampler_add_process(sampler, pids[i], 0) == 0)
			taken++;
		else if (errno != ESRCH && refused++ == 0)
			complain("a child is left out: %s", proc_errmsg());
	}
	if (refused > 1)
		complain("%zu children in all are left out", refused);
	return taken;
}

/* The list is made first, as a child that is born later inherits its parent's sampling. */
int processes_attach(struct proc_sampler *sampler, const struct pid_list *pids, size_t *count)
{
	struct pid_list family = { 0 };
	for (size_t i = 0; i < pids->count; i++)
		pid_list_add(&family, pids->pids[i]);
	for (size_t known = 0; known < family.count;) {
		known = family.count;
		family_visit(add_if_child, &family);
	}

	AUTO_FREE pid_t *all = family.pids;
	for (size_t i = 0; i < pids->count; i++)
		if (proc_sampler_add_process(sampler, pids->pids[i], 0) != 0)
			return complain_of_library();
	*count = pids->count +
		 take_descendants(sampler, all + pids->count, family.count - pids->count);
	return EXIT_SUCCESS;
}
