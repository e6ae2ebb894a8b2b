/* SPDX-License-Identifier: BSD-2-Clause */
/* What a siginfo_t says of the sender or the fault. */
#ifndef TOOLS_TRUSS_SIGINFO_H
#define TOOLS_TRUSS_SIGINFO_H

#include "commands/truss/type.h"

/* All that is shown of a siginfo_t lies in so many bytes. */
#define SIGINFO_PREFIX_SIZE 32

/* The decoder's model gives the layout. Returns false if there are too few bytes. */
bool print_siginfo(const struct decoder *decoder, const unsigned char *bytes, size_t size);

#endif
