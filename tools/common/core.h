/* SPDX-License-Identifier: BSD-2-Clause */
/* What proctool tells of a core file: why its answers may be incomplete, and the fatal signal. */
#ifndef TOOLS_COMMON_CORE_H
#define TOOLS_COMMON_CORE_H

#include "common/output.h"

/* `handle` is from proc_open_core(). */
struct proc_core_info core_info(struct proc_handle *handle);

/* These two print warnings on standard error, if there is cause. */
void core_warn_if_truncated(struct proc_handle *handle, const char *path);
void core_warn_of_files(struct proc_handle *handle);

/* Adds the signal to the open line or JSON object. With `info` NULL, a thread had none. */
void core_print_signal(struct output *out, const struct proc_core_info *info);

#endif
