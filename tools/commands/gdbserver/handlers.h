/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A handler gets what follows its request's name, and writes `server->reply`. It acts only after
 * request_finish(); the dispatcher answers a malformed request. dispatch.c has the names.
 */
#ifndef TOOLS_COMMANDS_GDBSERVER_HANDLERS_H
#define TOOLS_COMMANDS_GDBSERVER_HANDLERS_H

#include "commands/gdbserver/server.h"

#include <errno.h>

typedef void handler(struct server *server, struct request *request);

struct named_handler {
	const char *name;
	handler *handle;
};

/* Returns NULL if none has that name. */
handler *find_handler(const struct named_handler *handlers, size_t count, struct request name);

/* settings.c */
handler on_supported, on_no_acks, on_extended, on_disable_randomization;
handler on_pass_signals, on_program_signals, on_catch_syscalls;

/* processes.c */
handler on_stop_reason, on_run, on_attach, on_is_attached, on_detach, on_kill;

/* threads.c */
handler on_select_thread, on_current_thread, on_thread_alive, on_tls_addr, on_set_siginfo;

/* registers.c */
handler on_read_general, on_write_general, on_read_register, on_write_register;

/* memory.c */
handler on_read_memory, on_write_hex, on_write_binary;

/* breakpoints.c */
handler on_insert, on_remove;

/* resume.c */
handler on_list_actions, on_actions, on_plain_resume;

/* transfers.c */
handler on_transfer;

/* files.c */
handler on_file;

/* Finishes the request, and returns the selected process. If that is NULL, all is answered. */
static inline struct inferior *finish_for_selected(struct server *server, struct request *request)
{
	if (!request_finish(request))
		return NULL;
	if (server->selected.inferior == NULL)
		reply_error(&server->reply, ESRCH);
	return server->selected.inferior;
}

/* Appends the registers that gdb needs at every stop, which are those that hold addresses. */
void reply_frame_registers(struct reply *reply, struct thread thread);

#endif
