/* SPDX-License-Identifier: BSD-2-Clause */
#include "common/child.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

int child_open(pid_t child)
{
	return (int)syscall(SYS_pidfd_open, child, 0);
}

int child_wait(pid_t child, struct interrupts *interrupts)
{
	int pidfd = child_open(child);
	struct pollfd fds[] = { { pidfd, POLLIN, 0 }, { interrupts->fd, POLLIN, 0 } };
	interrupts_forward(interrupts, child);
	while (pidfd >= 0 && fds[0].revents == 0) {
		if (poll(fds, ARRAY_LEN(fds), -1) > 0 && fds[1].revents != 0)
			interrupts_read(interrupts);
		interrupts_forward(interrupts, child);
	}
	if (pidfd >= 0)
		close(pidfd);

	/* A trace has reaped the child only if SIGKILL ended it while it was stopped to detach. */
	int wait_status;
	return waitpid(child, &wait_status, 0) > 0 ? wait_status : W_EXITCODE(0, SIGKILL);
}

int child_exit_as(int wait_status)
{
	if (!WIFSIGNALED(wait_status))
		return WEXITSTATUS(wait_status);

	int number = WTERMSIG(wait_status);
	sigset_t only;
	sigemptyset(&only);
	sigaddset(&only, number);
	prctl(PR_SET_DUMPABLE, 0);
	signal(number, SIG_DFL);
	raise(number);
	sigprocmask(SIG_UNBLOCK, &only, NULL);
	return 128 + number;
}
