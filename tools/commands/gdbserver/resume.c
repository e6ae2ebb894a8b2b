/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The requests that resume. gdb gives a list of actions, and a thread takes the first that covers
 * it. In all-stop mode, gdb steps at most one thread, and runs one thread or whole processes.
 */
#include "commands/gdbserver/handlers.h"

struct action {
	bool step;
	uint64_t range_start;
	uint64_t range_end;
	gdb_signal signal;
	struct thread_id id;
	struct thread thread; /* the one that `id` names, once it has been looked up */
};

struct actions {
	struct action *items;
	size_t count;
};

static void actions_deinit(struct actions *actions)
{
	free(actions->items);
}

/* "c", "s", "CSIGNAL", "SSIGNAL" or "rSTART,END" */
static struct action take_action(struct request *request)
{
	struct action action = { .step = true, .id = { ID_ALL, ID_ALL } };
	if (request_accept(request, "r")) {
		action.range_start = request_number(request, UINT64_MAX);
		action.range_end = request_number_after(request, ",", UINT64_MAX);
	} else if (request_accept(request, "S")) {
		action.signal = (gdb_signal)request_number(request, GDB_SIGNALS - 1);
	} else if (request_accept(request, "C")) {
		action.step = false;
		action.signal = (gdb_signal)request_number(request, GDB_SIGNALS - 1);
	} else if (!request_accept(request, "s")) {
		request_expect(request, "c");
		action.step = false;
	}
	return action;
}

static bool is_for_all_threads(const struct action *action)
{
	return action->id.tid == ID_ALL;
}

/* Returns the signal that the action gives its thread, or -1. */
static int signal_of(const struct action *action)
{
	return held_signals_translate(&action->thread.inferior->signals, action->thread.tid,
				      action->signal);
}

/* Adds what the action says of its own thread to that process's run. */
static int plan_thread(const struct action *action)
{
	struct run *run = &action->thread.inferior->run;
	if (run->step && action->step)
		return ENOTSUP;
	if (signal_of(action) < 0)
		return EINVAL;

	run->threads_named++;
	if (!run->step) {
		run->tid = action->thread.tid;
		run->step = action->step;
		run->range_start = action->range_start;
		run->range_end = action->range_end;
	}
	return 0;
}

/* A step or a signal that is given for all threads is meant for the selected one. */
static int plan_action(struct server *server, struct action *action)
{
	if (!is_for_all_threads(action) || action->step || action->signal != 0) {
		struct thread thread = server->selected;
		if (!is_for_all_threads(action) ||
		    thread.inferior != server_find(server, action->id.pid))
			thread = server_find_thread(server, action->id);
		if (thread.inferior == NULL)
			return ESRCH;
		action->thread = thread.inferior->run.all_threads ? (struct thread){ 0 } : thread;
	}
	for (struct inferior *each = server->inferiors; each != NULL; each = each->next)
		each->run.all_threads |= is_for_all_threads(action) &&
					 (action->id.pid == ID_ALL || action->id.pid == each->pid);
	return action->thread.inferior != NULL ? plan_thread(action) : 0;
}

/* Fills each process's run, and changes nothing else. Returns 0 or an errno. */
static int plan(struct server *server, const struct actions *actions)
{
	for (struct inferior *each = server->inferiors; each != NULL; each = each->next)
		each->run = (struct run){ 0 };
	for (size_t i = 0; i < actions->count; i++) {
		int error = plan_action(server, &actions->items[i]);
		if (error != 0)
			return error;
	}

	size_t processes = 0;
	size_t single_threads = 0;
	for (struct inferior *each = server->inferiors; each != NULL; each = each->next) {
		processes += each->run.all_threads;
		single_threads += each->run.all_threads ? 0 : each->run.threads_named;
	}
	if (single_threads > (processes == 0 ? 1 : 0))
		return ENOTSUP;
	return processes + single_threads > 0 ? 0 : ESRCH;
}

static void choose_signals(const struct server *server, const struct actions *actions)
{
	for (size_t i = 0; i < actions->count; i++) {
		struct thread thread = actions->items[i].thread;
		if (thread.inferior != NULL)
			held_signals_release(&thread.inferior->signals, thread.inferior->handle,
					     thread.tid, signal_of(&actions->items[i]));
	}
	for (struct inferior *each = server->inferiors; each != NULL; each = each->next)
		while (each->run.all_threads && each->signals.first != NULL)
			held_signals_release(&each->signals, each->handle, each->signals.first->tid,
					     0);
}

static void perform(struct server *server, const struct actions *actions)
{
	int error = plan(server, actions);
	if (error != 0) {
		reply_error(&server->reply, error);
		return;
	}
	choose_signals(server, actions);
	server_resume(server);
}

void on_list_actions(struct server *server, struct request *request)
{
	if (request_finish(request))
		reply_format(&server->reply, "vCont;c;C;s;S;r");
}

void on_actions(struct server *server, struct request *request)
{
	CLEANUP(actions_deinit) struct actions actions = { 0 };
	do {
		request_expect(request, ";");
		struct action action = take_action(request);
		if (request_accept(request, ":"))
			action.id = request_thread_id(request);
		actions.items =
			must(reallocarray(actions.items, actions.count + 1, sizeof(action)));
		actions.items[actions.count++] = action;
	} while (request_has_more(request));

	if (request_finish(request))
		perform(server, &actions);
}

void on_plain_resume(struct server *server, struct request *request)
{
	struct action action = take_action(request);
	if (server->to_resume.tid > 0)
		action.id = server->to_resume;
	if (request_finish(request))
		perform(server, &(struct actions){ &action, 1 });
}
