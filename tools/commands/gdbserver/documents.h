/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What gdb reads with qXfer. Each function writes one whole document, and returns 0 or an errno.
 * The annex is the part of the request that says which one of its kind.
 */
#ifndef TOOLS_COMMANDS_GDBSERVER_DOCUMENTS_H
#define TOOLS_COMMANDS_GDBSERVER_DOCUMENTS_H

#include "commands/gdbserver/server.h"

#include <errno.h>

typedef int document_writer(FILE *out, const struct server *server, struct request *annex);

/* documents.c */
document_writer write_auxv, write_exec_file, write_libraries, write_threads;

/* description.c: the processor and its registers */
document_writer write_description;

/* threads.c */
document_writer write_siginfo;

#endif
