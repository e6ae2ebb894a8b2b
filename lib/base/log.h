/* SPDX-License-Identifier: BSD-2-Clause */
/* The log: off unless the host sets a sink or LIBPROC_DEBUG=1. Any thread may write to it. */
#ifndef BASE_LOG_H
#define BASE_LOG_H

#include "base/macros.h"

typedef void log_sink(void *arg, const char *line);

void log_set_sink(log_sink *sink, void *arg);
void log_to_stderr(void *arg, const char *line);
void log_line(const char *format, ...) PRINTF_LIKE(1, 2);

#endif
