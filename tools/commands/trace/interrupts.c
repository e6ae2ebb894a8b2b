/* SPDX-License-Identifier: BSD-2-Clause */
#include "commands/trace/interrupts.h"

#include <sys/signalfd.h>
#include <unistd.h>

/* Nothing tells a signal to a group from one to a process, but that both get it at about once. */
#define TOGETHER_MS 200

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

void interrupts_take(struct interrupts *interrupts)
{
	struct signalfd_siginfo info;
	if (read(interrupts->fd, &info, sizeof(info)) != sizeof(info))
		return;

	/* A terminal's keys signal its whole foreground group; its hangup may reach us alone. */
	int signal = (int)info.ssi_signo;
	bool from_keyboard = info.ssi_code == SI_KERNEL && signal != SIGHUP;
	if (from_keyboard || now_ms() - interrupts->seen_at[signal] < TOGETHER_MS)
		return;
	interrupts->owed = signal;
	interrupts->owed_since = now_ms();
}

void interrupts_witness(struct interrupts *interrupts, int signal)
{
	interrupts->seen_at[signal] = now_ms();
	if (interrupts->owed == signal)
		interrupts->owed = 0;
}

int interrupts_patience(const struct interrupts *interrupts)
{
	int64_t left = interrupts->owed_since + TOGETHER_MS - now_ms();
	return interrupts->owed != 0 && left > 0 ? (int)left : 0;
}

void interrupts_forward(struct interrupts *interrupts, pid_t command)
{
	if (interrupts->owed != 0)
		kill(command, interrupts->owed);
	interrupts->owed = 0;
}
