/* SPDX-License-Identifier: BSD-2-Clause */
/* Lists of strings or buffers, and the message of sendmsg() and recvmsg(), which holds one. */
#ifndef TOOLS_TRUSS_MESSAGE_H
#define TOOLS_TRUSS_MESSAGE_H

#include "commands/truss/type.h"

/* Prints the copies of a value from the `first` on, in brackets. */
void print_strings(const struct decoder *decoder, const struct proc_value *value, size_t first);

/* These two take a PROC_COPY_MSGHDR. Only one whose header is readable can be printed. */
bool message_is_readable(const struct proc_value *value, const struct data_model *model);
void print_message(const struct decoder *decoder, const struct proc_value *value, bool is_received);

#endif
