/* SPDX-License-Identifier: BSD-2-Clause */
/* The requests about one thread. */
#include "commands/gdbserver/documents.h"
#include "commands/gdbserver/handlers.h"
#include "commands/gdbserver/siginfo.h"

#include <inttypes.h>

/* Finishes the request. If there is no such thread, all is answered. */
static struct thread finish_for_thread(struct server *server, struct request *request,
				       struct thread_id id)
{
	if (!request_finish(request))
		return (struct thread){ 0 };
	struct thread thread = server_find_thread(server, id);
	if (thread.inferior == NULL)
		reply_error(&server->reply, ESRCH);
	return thread;
}

void on_select_thread(struct server *server, struct request *request)
{
	bool for_resuming = request_accept(request, "c");
	if (!for_resuming)
		request_expect(request, "g");
	struct thread_id id = request_thread_id(request);
	struct thread thread = finish_for_thread(server, request, id);
	if (thread.inferior == NULL)
		return;

	if (for_resuming)
		server->to_resume = id;
	else
		server->selected = thread;
	reply_ok(&server->reply);
}

void on_current_thread(struct server *server, struct request *request)
{
	const struct inferior *inferior = finish_for_selected(server, request);
	char id[THREAD_ID_SIZE];
	if (inferior != NULL)
		reply_format(&server->reply, "QC%s",
			     format_thread_id(server, inferior->pid, server->selected.tid, id));
}

void on_thread_alive(struct server *server, struct request *request)
{
	struct thread_id id = request_thread_id(request);
	if (finish_for_thread(server, request, id).inferior != NULL)
		reply_ok(&server->reply);
}

void on_tls_addr(struct server *server, struct request *request)
{
	request_expect(request, ":");
	struct thread_id id = request_thread_id(request);
	uint64_t offset = request_number_after(request, ",", UINT64_MAX);
	uint64_t link_map_addr = request_number_after(request, ",", UINT64_MAX);
	struct thread thread = finish_for_thread(server, request, id);
	if (thread.inferior == NULL)
		return;

	struct proc_handle *handle = thread.inferior->handle;
	const struct proc_object *object = proc_link_map_object(handle, link_map_addr);
	uint64_t addr;
	if (object != NULL && proc_tls_addr(handle, thread.tid, object, offset, &addr) == 0)
		reply_format(&server->reply, "%" PRIx64, addr);
	else
		reply_library_error(&server->reply);
}

/* A stop without a signal has no more than the number that gdb was told. */
static struct program_siginfo selected_siginfo(const struct server *server)
{
	struct thread thread = server->selected;
	const struct held_signal *held = held_signals_find(&thread.inferior->signals, thread.tid);
	siginfo_t none = { 0 };
	if (thread.tid == server->stop_tid)
		none.si_signo = signal_from_gdb(server->stop_signal);
	return siginfo_export(held != NULL ? &held->info : &none,
			      inferior_word_size(thread.inferior));
}

int write_siginfo(FILE *out, const struct server *server, struct request *annex)
{
	(void)annex;
	struct program_siginfo program = selected_siginfo(server);
	fwrite(&program, sizeof(program), 1, out);
	return 0;
}

/* "::OFFSET:DATA" */
void on_set_siginfo(struct server *server, struct request *request)
{
	struct program_siginfo program = { 0 };
	if (server->selected.inferior != NULL)
		program = selected_siginfo(server);
	size_t offset = request_number_after(request, "::", sizeof(program));
	request_expect(request, ":");
	size_t size = request_binary(request, (char *)&program + offset, sizeof(program) - offset);
	struct inferior *inferior = finish_for_selected(server, request);
	if (inferior == NULL)
		return;

	struct held_signal *held = held_signals_add(&inferior->signals, server->selected.tid);
	held->info = siginfo_import(&program, inferior_word_size(inferior));
	held->info_written = true;
	transfer_clear(&server->transfer);
	reply_format(&server->reply, "%zx", size);
}
