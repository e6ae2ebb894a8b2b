/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The signal that the client chooses for a thread. ptrace can give one only at some stops, and
 * reports it again if the thread has it blocked. So the one that was reported is kept or discarded,
 * and any other is sent, as the thread is resumed, and passed without an event when it arrives.
 */
#include "control/controller/controller.h"

void signals_on_report(struct task *task)
{
	task->choice.reported = task->signal;
	task->choice.reported_by = task->process->mailbox->event_count;
}

/* Once the client has resumed a signal it counts as delivered, though the thread has yet to run. */
void signals_choose(struct task *task, int signal)
{
	struct signal_choice *choice = &task->choice;
	bool replaces = choice->reported != 0 && choice->reported_by > task_resumed_up_to(task);
	bool keeps = replaces && signal == choice->reported;
	if (replaces)
		task->signal = keeps ? signal : 0;
	choice->to_send = keeps ? 0 : signal;
	task->process->has_chosen_signals = true;
}

void signals_choose_info(struct task *task, const siginfo_t *info)
{
	task->choice.info = *info;
	task->process->has_chosen_signals = true;
}

static void apply_info(struct task *task)
{
	if (task->signal == 0 || task->choice.info.si_signo != task->signal)
		return;
	PTRACE(SETSIGINFO, task->tid, 0, &task->choice.info);
	task->choice.info.si_signo = 0;
}

static void send_choice(struct task *task)
{
	struct signal_choice *choice = &task->choice;
	if (task->signal == choice->reported)
		apply_info(task);
	if (choice->to_send != choice->info.si_signo && choice->sent == 0)
		choice->info.si_signo = 0;
	if (choice->to_send == 0)
		return;

	if (SYS(tgkill, task->process->pid, task->tid, choice->to_send) == -EAGAIN)
		report_failure(task->process, FAILURE_SIGNAL_LOST, 0);
	choice->sent |= SIGNAL_BIT(choice->to_send);
	choice->to_send = 0;
}

void signals_send_chosen(struct traced_process *p, bool to_all)
{
	if (!p->has_chosen_signals)
		return;
	p->has_chosen_signals = false;
	FOR_EACH_TASK(task, p) {
		if (to_all || !task_is_suspended(task))
			send_choice(task);
		else if (task->choice.to_send != 0 || task->choice.info.si_signo != 0)
			p->has_chosen_signals = true;
	}
}

/* The thread may have taken ours by sigwait(). From another pid namespace, our pid reads as 0. */
static bool is_from_us(const struct task *task)
{
	siginfo_t info = { .si_code = SI_USER };
	PTRACE(GETSIGINFO, task->tid, 0, &info);
	return info.si_code == SI_TKILL && (info.si_pid == 0 || info.si_pid == SYS(getpid));
}

bool signals_on_arrival(struct task *task)
{
	struct signal_choice *choice = &task->choice;
	choice->has_arrived = (choice->sent & SIGNAL_BIT(task->signal)) != 0 && is_from_us(task);
	choice->sent &= ~SIGNAL_BIT(task->signal);
	if (choice->has_arrived)
		apply_info(task);
	return choice->has_arrived;
}

void signals_on_run(struct task *task)
{
	task->delivered = task->signal;
	task->signal = 0;
	task->choice.reported = 0;
	task->choice.has_arrived = false;
}
