/* SPDX-License-Identifier: BSD-2-Clause */
/* Signals' names, and what a siginfo_t says of the sender or the fault. */
#ifndef TOOLS_TRUSS_SIGINFO_H
#define TOOLS_TRUSS_SIGINFO_H

#include "commands/truss/type.h"

/* All that is shown of a siginfo_t lies in so many bytes. */
#define SIGINFO_PREFIX_SIZE 32

/* Prints SIGINT, SIG34 for a real-time signal, or a number that is no signal. */
void print_signal(struct output *out, int signal);

/* The decoder's model gives the layout. Returns false if there are too few bytes. */
bool print_siginfo(const struct decoder *decoder, const unsigned char *bytes, size_t size);

#endif
