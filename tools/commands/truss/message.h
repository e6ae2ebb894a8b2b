/* SPDX-License-Identifier: BSD-2-Clause */
/* Lists of strings or buffers, and the message of sendmsg() and recvmsg(), which holds one. */
#ifndef TOOLS_TRUSS_MESSAGE_H
#define TOOLS_TRUSS_MESSAGE_H

#include "commands/truss/type.h"

/* Prints the copies of a value from the `first` on, in brackets. */
void print_strings(const struct decoder *decoder, const struct proc_value *value, size_t first);

/* Prints a PROC_COPY_MSGHDR. Returns false if its header could not be read. */
bool print_message(const struct decoder *decoder, const struct proc_value *value, bool is_received);

#endif
