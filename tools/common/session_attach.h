/* SPDX-License-Identifier: BSD-2-Clause */
/* The start of a session with -p: which processes it takes, and which it leaves out. */
#ifndef TOOLS_COMMON_SESSION_ATTACH_H
#define TOOLS_COMMON_SESSION_ATTACH_H

#include "common/session.h"

/*
 * Adds the processes of -p to the trace, and with -f all their descendants. Each stays stopped
 * until the trace starts. Returns an exit status.
 */
int session_attach(struct session *session, const struct session_client *client);

/* Shows a stopped process to the client, and hands it to the trace. Returns an exit status. */
int session_add_process(struct session *session, const struct session_client *client,
			struct proc_handle *handle);

#endif
