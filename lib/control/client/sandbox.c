/* SPDX-License-Identifier: BSD-2-Clause */
#include "control/client/sandbox.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/error.h"
#include "target/live/status.h"

_Noreturn static void try_call(long number, long argument, int expected)
{
	syscall(SYS_prctl, PR_SET_DUMPABLE, 0); /* being killed must not dump the host's memory */
	int error = syscall(number, argument, 0, 0, 0, 0) < 0 ? errno : 0;
	for (;;)
		syscall(SYS_exit_group, error == expected ? 0 : 1);
}

/* Like the controller, the child is one that the host cannot see. */
bool sandbox_forbids(long number, long argument, int expected)
{
	struct status we;
	AUTO_CLOSE int folder = open("/proc/thread-self", O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (status_read(folder, &we) < 0 || !we.has_seccomp)
		return false;

	sigset_t all;
	sigset_t before;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	pid_t child = (pid_t)syscall(SYS_clone, 0, NULL, NULL, NULL, NULL);
	if (child == 0)
		try_call(number, argument, expected);

	int status = 0;
	if (child > 0)
		TEMP_FAILURE_RETRY(waitpid(child, &status, (int)__WCLONE));
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return status != 0;
}
