/* SPDX-License-Identifier: BSD-2-Clause */
#include "commands/gdbserver/held_signals.h"

#include <errno.h>

struct held_signal *held_signals_find(const struct held_signals *signals, pid_t tid)
{
	struct held_signal *held = signals->first;
	while (held != NULL && held->tid != tid)
		held = held->next;
	return held;
}

struct held_signal *held_signals_add(struct held_signals *signals, pid_t tid)
{
	struct held_signal *held = held_signals_find(signals, tid);
	if (held != NULL)
		return held;
	held = must(malloc(sizeof(*held)));
	*held = (struct held_signal){ .tid = tid, .next = signals->first };
	signals->first = held;
	return held;
}

int held_signals_translate(const struct held_signals *signals, pid_t tid, gdb_signal number)
{
	const struct held_signal *held = held_signals_find(signals, tid);
	bool is_own = held != NULL && signal_to_gdb(held->signal) == number;
	return is_own ? held->signal : signal_from_gdb(number);
}

static void forget(struct held_signals *signals, struct held_signal *held)
{
	struct held_signal **link = &signals->first;
	while (*link != held)
		link = &(*link)->next;
	*link = held->next;
	free(held);
}

void held_signals_release(struct held_signals *signals, struct proc_handle *handle, pid_t tid,
			  int signal)
{
	struct held_signal *held = held_signals_find(signals, tid);
	int result = 0;
	if (signal != (held != NULL ? held->signal : 0))
		result = proc_set_signal(handle, tid, signal);
	if (result == 0 && signal != 0 && held != NULL && held->info_written)
		result = proc_set_siginfo(handle, tid, &held->info);

	/* A thread that has died meanwhile needs no signal. */
	if (result != 0 && errno != ESRCH)
		complain_of_library();
	if (held != NULL)
		forget(signals, held);
}

void held_signals_clear(struct held_signals *signals)
{
	while (signals->first != NULL)
		forget(signals, signals->first);
}
