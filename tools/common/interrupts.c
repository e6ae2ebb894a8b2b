/* SPDX-License-Identifier: BSD-2-Clause */
#include "common/interrupts.h"

#include <sys/signalfd.h>
#include <unistd.h>

/*
 * A signal does not say whether it was sent to a whole process group. We assume so if the command
 * gets the same signal within this time.
 */
#define GROUP_SIGNAL_MS 200

int interrupts_init(struct interrupts *interrupts)
{
	/* While SIGCHLD is ignored, a child leaves no status to wait for. */
	*interrupts = (struct interrupts){ .old_child_handler = signal(SIGCHLD, SIG_DFL) };
	sigset_t signals;
	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGQUIT);
	sigaddset(&signals, SIGTERM);

	/* A blocked signal is queued even if it is ignored, which would defeat nohup. */
	struct sigaction hangup;
	if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
		sigaddset(&signals, SIGHUP);
	interrupts->watched = signals;
	interrupts->fd = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
	if (interrupts->fd < 0)
		return -1;

	sigaddset(&signals, SIGPIPE);
	return sigprocmask(SIG_BLOCK, &signals, &interrupts->old_mask);
}

void interrupts_restore(void *arg)
{
	const struct interrupts *interrupts = arg;
	signal(SIGCHLD, interrupts->old_child_handler);
	sigprocmask(SIG_SETMASK, &interrupts->old_mask, NULL);
}

void interrupts_read(struct interrupts *interrupts)
{
	struct signalfd_siginfo info;
	if (read(interrupts->fd, &info, sizeof(info)) != sizeof(info))
		return;

	/* A terminal's keys signal its whole foreground group; its hangup may reach us alone. */
	int signal = (int)info.ssi_signo;
	sigaddset(&interrupts->received, signal);
	bool from_keyboard = info.ssi_code == SI_KERNEL && signal != SIGHUP;
	if (from_keyboard || now_ms() - interrupts->seen_at[signal] < GROUP_SIGNAL_MS)
		return;
	interrupts->to_forward = signal;
	interrupts->received_at = now_ms();
}

bool interrupts_has_received(const struct interrupts *interrupts, int signal)
{
	return signal == 0 ? !sigisemptyset(&interrupts->received)
			   : sigismember(&interrupts->received, signal) == 1;
}

void interrupts_note_delivery(struct interrupts *interrupts, int signal)
{
	if (sigismember(&interrupts->watched, signal) != 1)
		return;

	/* Our own copy must not wait until the batch is printed, which may take any time. */
	interrupts_read(interrupts);
	interrupts->seen_at[signal] = now_ms();
	if (interrupts->to_forward == signal)
		interrupts->to_forward = 0;
}

int64_t interrupts_watch_until(const struct interrupts *interrupts)
{
	return interrupts->to_forward != 0 ? interrupts->received_at + GROUP_SIGNAL_MS : 0;
}

void interrupts_forward(struct interrupts *interrupts, pid_t command)
{
	if (interrupts->to_forward != 0)
		kill(command, interrupts->to_forward);
	interrupts->to_forward = 0;
}
