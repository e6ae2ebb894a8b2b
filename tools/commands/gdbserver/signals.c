/* SPDX-License-Identifier: BSD-2-Clause */
#include "commands/gdbserver/signals.h"

#include "common/tool.h"

#include <signal.h>

#define GDB_SIG33   45 /* up to SIG63 in order */
#define GDB_UNKNOWN 143

static const gdb_signal numbers[] = {
	[SIGHUP] = 1,	[SIGINT] = 2,	 [SIGQUIT] = 3,	 [SIGILL] = 4,	 [SIGTRAP] = 5,
	[SIGABRT] = 6,	[SIGFPE] = 8,	 [SIGKILL] = 9,	 [SIGBUS] = 10,	 [SIGSEGV] = 11,
	[SIGSYS] = 12,	[SIGPIPE] = 13,	 [SIGALRM] = 14, [SIGTERM] = 15, [SIGURG] = 16,
	[SIGSTOP] = 17, [SIGTSTP] = 18,	 [SIGCONT] = 19, [SIGCHLD] = 20, [SIGTTIN] = 21,
	[SIGTTOU] = 22, [SIGIO] = 23,	 [SIGXCPU] = 24, [SIGXFSZ] = 25, [SIGVTALRM] = 26,
	[SIGPROF] = 27, [SIGWINCH] = 28, [SIGUSR1] = 30, [SIGUSR2] = 31, [SIGPWR] = 32,
	[32] = 77,	[64] = 78,
};

gdb_signal signal_to_gdb(int signal)
{
	if (signal == 0)
		return 0;
	if (signal >= 33 && signal <= 63)
		return (gdb_signal)(GDB_SIG33 + signal - 33);
	bool known = (size_t)signal < ARRAY_LEN(numbers) && numbers[signal] != 0;
	return known ? numbers[signal] : GDB_UNKNOWN;
}

int signal_from_gdb(gdb_signal signal)
{
	for (int number = 0; number < (int)ARRAY_LEN(numbers) && signal != GDB_UNKNOWN; number++)
		if (signal_to_gdb(number) == signal)
			return number;
	return -1;
}
