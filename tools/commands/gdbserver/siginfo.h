/* SPDX-License-Identifier: BSD-2-Clause */
/* gdb's $_siginfo. The library has a siginfo_t of ours, and gdb expects that of the program. */
#ifndef TOOLS_COMMANDS_GDBSERVER_SIGINFO_H
#define TOOLS_COMMANDS_GDBSERVER_SIGINFO_H

#include <signal.h>
#include <stdint.h>

/* It has the same size in every program. */
struct program_siginfo {
	uint32_t words[sizeof(siginfo_t) / sizeof(uint32_t)];
};

struct program_siginfo siginfo_export(const siginfo_t *info, size_t word_size);
siginfo_t siginfo_import(const struct program_siginfo *program, size_t word_size);

#endif
