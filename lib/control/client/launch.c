/* SPDX-License-Identifier: BSD-2-Clause */
#include "control/client/launch.h"

#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/error.h"

#define CANNOT_RUN 127

/* Linux 5.4 has it, but glibc names it only from 2.36 on. */
#define BY_PIDFD ((idtype_t)3)

_Noreturn static void run_child(const struct command *command, int socket, pid_t tracer,
				int *exec_errno)
{
	/* Yama admits only ancestors and the one that we name. Without Yama this fails. */
	prctl(PR_SET_PTRACER, tracer);
	char byte = 0;
	if (TEMP_FAILURE_RETRY(send(socket, &byte, 1, MSG_NOSIGNAL)) != 1 ||
	    TEMP_FAILURE_RETRY(recv(socket, &byte, 1, 0)) != 1)
		_exit(CANNOT_RUN);
	close(socket);

	if (command->prepare != NULL)
		command->prepare(command->arg);
	execvpe(command->file, command->argv, command->envp != NULL ? command->envp : environ);
	*exec_errno = errno;
	_exit(CANNOT_RUN);
}

/* Another thread's fork may hold the child's socket open, so its end is watched for too. */
static int await_child(const struct launch *launch)
{
	struct pollfd fds[] = { { launch->socket, POLLIN, 0 }, { launch->pidfd, POLLIN, 0 } };
	char byte;
	if (TEMP_FAILURE_RETRY(poll(fds, ARRAY_LEN(fds), -1)) < 0)
		return fail_errno("cannot wait for the child");
	if (recv(launch->socket, &byte, 1, MSG_DONTWAIT) != 1)
		return fail(ESRCH, "the child was killed before it could be traced");
	return 0;
}

static int fork_child(struct launch *launch, const struct command *command, pid_t tracer)
{
	int pair[2];
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
		return fail_errno("cannot make a socket for the child");
	launch->socket = pair[0];
	AUTO_CLOSE int theirs = pair[1];

	launch->pid = fork();
	if (launch->pid == 0) {
		close(launch->socket);
		run_child(command, theirs, tracer, launch->exec_errno);
	}
	return launch->pid < 0 ? fail_errno("cannot fork") : 0;
}

int launch_init(struct launch *launch, const struct command *command, pid_t tracer)
{
	*launch = (struct launch){ .pidfd = -1, .socket = -1 };
	void *shared =
		mmap(NULL, sizeof(int), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (shared == MAP_FAILED)
		return fail_memory();
	launch->exec_errno = shared;

	int error = fork_child(launch, command, tracer);
	if (error < 0)
		return error;
	launch->pidfd = (int)syscall(SYS_pidfd_open, launch->pid, 0);
	if (launch->pidfd >= 0)
		return await_child(launch);

	error = fail_errno("cannot open a pidfd for the child");
	shutdown(launch->socket, SHUT_RDWR);
	TEMP_FAILURE_RETRY(waitpid(launch->pid, NULL, 0));
	return error;
}

void launch_deinit(struct launch *launch)
{
	if (launch->pidfd >= 0) {
		syscall(SYS_pidfd_send_signal, launch->pidfd, SIGKILL, NULL, 0);
		launch_reap(launch->pidfd);
	}
	cleanup_close(&launch->pidfd);
	cleanup_close(&launch->socket);
	if (launch->exec_errno != NULL)
		munmap(launch->exec_errno, sizeof(int));
}

void launch_proceed(const struct launch *launch)
{
	TEMP_FAILURE_RETRY(send(launch->socket, "", 1, MSG_NOSIGNAL));
}

int launch_failure(const struct launch *launch, const struct command *command, int status)
{
	errno = *launch->exec_errno;
	if (errno != 0)
		return fail_errno("cannot run %s", command->file);
	if (WIFSIGNALED(status))
		return fail(ESRCH, "signal %d ended the child before it could run %s",
			    WTERMSIG(status), command->file);
	return fail(ESRCH, "the child exited with status %d before it could run %s",
		    WEXITSTATUS(status), command->file);
}

void launch_reap(int pidfd)
{
	siginfo_t info;
	TEMP_FAILURE_RETRY(waitid(BY_PIDFD, (id_t)pidfd, &info, WEXITED));
}
