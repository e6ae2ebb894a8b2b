/* SPDX-License-Identifier: BSD-2-Clause */
/* The protocol has its own numbers for signals, which are the same on every system. */
#ifndef TOOLS_COMMANDS_GDBSERVER_SIGNALS_H
#define TOOLS_COMMANDS_GDBSERVER_SIGNALS_H

#include <stdint.h>

typedef uint8_t gdb_signal;

#define GDB_SIGNALS (UINT8_MAX + 1)

/* 0 is no signal in both numberings. gdb has one number for any signal that it does not know. */
gdb_signal signal_to_gdb(int signal);

/* Returns -1 if Linux has no such signal. */
int signal_from_gdb(gdb_signal signal);

#endif
