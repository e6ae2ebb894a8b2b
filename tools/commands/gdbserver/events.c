/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Running the processes until there is something to tell gdb. The library stops the threads of the
 * process that has an event; the other processes are stopped here.
 */
#include "commands/gdbserver/server.h"

#include <errno.h>

static bool is_to_run(const struct inferior *inferior)
{
	return inferior->run.all_threads || inferior->run.threads_named > 0;
}

static bool is_stepping(const struct inferior *inferior, pid_t tid)
{
	return inferior->run.step && inferior->run.tid == tid;
}

/*
 * The library takes a thread past the breakpoint that it has stopped at. gdb steps over it by
 * itself, and otherwise expects another hit, as after a `jump`. Setting the pc has that effect.
 */
static void rearm_breakpoint(const struct inferior *inferior)
{
	struct proc_regs regs;
	if (inferior->event.kind == PROC_EVENT_BREAKPOINT &&
	    !is_stepping(inferior, inferior->event.tid) &&
	    proc_get_regs(inferior->handle, 0, &regs) == 0)
		proc_regset(inferior->handle, REG_PC, regs.pc);
}

/* Returns 0, or the errno of proc_resume(). */
static int start(struct inferior *inferior)
{
	const struct run *run = &inferior->run;
	unsigned flags =
		(run->step ? PROC_RESUME_STEP : 0) | (run->all_threads ? 0 : PROC_RESUME_ALONE);

	calls_before_resume(inferior);

	/* A single step hits no breakpoint. */
	if (run->all_threads || !run->step)
		breakpoint_table_flush(&inferior->breakpoints, inferior->handle);
	rearm_breakpoint(inferior);
	int result = proc_resume(inferior->handle, flags != 0 ? run->tid : 0, flags);

	/* The thread's last step may have been its exit. */
	if (result != 0 && errno == ESRCH && run->all_threads && run->step)
		result = proc_resume(inferior->handle, 0, 0);
	int error = errno;

	/* A process that was killed at its stop still has its exit to report. */
	inferior->running = result == 0 || inferior_has_ended(inferior);
	return inferior->running ? 0 : error;
}

static bool is_caught(const struct syscall_filter *filter, long number)
{
	return filter->on && (filter->all || (number >= 0 && number < PROC_MAX_SYSCALLS &&
					      filter->chosen[number]));
}

static bool steps_on(const struct inferior *inferior, uint64_t pc)
{
	return pc >= inferior->run.range_start && pc < inferior->run.range_end &&
	       !breakpoint_table_has(&inferior->breakpoints, pc);
}

/* Whether gdb is to hear of the last event. It must decide on any signal that meets a step. */
static bool is_wanted(const struct server *server, const struct inferior *inferior)
{
	const struct proc_event *event = &inferior->event;
	switch (event->kind) {
	case PROC_EVENT_STOP:
	case PROC_EVENT_THREAD_START:
	case PROC_EVENT_THREAD_EXIT:
	case PROC_EVENT_LOADER:
		return false;
	case PROC_EVENT_STEP:
		return server->interrupted || !steps_on(inferior, event->pc);
	case PROC_EVENT_SIGNAL:
	case PROC_EVENT_JOB_STOP:
		return !server->passed_signals[signal_to_gdb(event->signal)] ||
		       is_stepping(inferior, event->tid);
	case PROC_EVENT_SYSENTRY:
	case PROC_EVENT_SYSEXIT:
		return is_caught(&inferior->syscalls, event->syscall.number);
	case PROC_EVENT_FORK:
		return event->child != NULL && server->features.fork_events;
	case PROC_EVENT_VFORK:
		return event->child != NULL && server->features.vfork_events;
	case PROC_EVENT_VFORK_DONE:
		return server->features.vfork_events;
	default:
		return true;
	}
}

/* Waits as inferior_wait() does, but returns 1 only for an event that gdb is to hear of. */
static int next_event(const struct server *server, struct inferior *inferior, int timeout_ms)
{
	int result = inferior_wait(inferior, timeout_ms);
	if (result <= 0 || is_wanted(server, inferior))
		return result;
	if (inferior->event.child_error != 0)
		complain_of_library();
	proc_free(inferior->event.child);
	return 0;
}

static void defer(struct inferior *inferior)
{
	inferior->deferred = inferior->event;
	inferior->has_deferred = true;
}

/* gdb may delete a breakpoint before it hears of a hit, so a hit is left to happen again. */
static void stop_all(const struct server *server)
{
	for (struct inferior *each = server->inferiors; each != NULL; each = each->next)
		if (each->running)
			proc_stop(each->handle);
	for (struct inferior *each = server->inferiors; each != NULL; each = each->next)
		if (each->running && next_event(server, each, -1) > 0 &&
		    each->event.kind != PROC_EVENT_BREAKPOINT)
			defer(each);
}

/* Whether the run has a deferred event's thread do what caused that event. */
static bool is_due(struct inferior *inferior)
{
	const struct proc_event *event = &inferior->deferred;
	if (!inferior->has_deferred || !is_to_run(inferior))
		return false;
	if (event->kind == PROC_EVENT_STEP && !is_stepping(inferior, event->tid))
		return inferior->has_deferred = false;
	return inferior->run.all_threads || inferior->run.tid == event->tid ||
	       event->kind == PROC_EVENT_EXEC || event->kind == PROC_EVENT_EXIT;
}

static void report(struct server *server, struct inferior *inferior, struct proc_event event)
{
	/* The library has one event for an exec and the end of its system call. gdb has two. */
	if (event.kind == PROC_EVENT_EXEC && is_caught(&inferior->syscalls, event.syscall.number)) {
		defer(inferior);
		inferior->deferred.kind = PROC_EVENT_SYSEXIT;
	}
	reply_event(server, inferior, &event);
}

/* A SIGINT from the terminal would mostly go to the main thread. */
static void report_interrupt(struct server *server, struct inferior *inferior)
{
	pid_t tid = inferior->run.all_threads ? inferior->pid : inferior->run.tid;
	if (!inferior_has_thread(inferior, tid))
		tid = inferior_any_thread(inferior);
	server->interrupted = false;
	reply_stop(server, (struct thread){ inferior, tid }, signal_to_gdb(SIGINT));
}

/* Runs one process. If it cannot, stops them all, makes a reply and returns false. */
static bool start_or_reply(struct server *server, struct inferior *inferior)
{
	int error = start(inferior);
	if (error == 0)
		return true;

	if (error != ESRCH)
		reply_library_error(&server->reply);
	else if (server->features.no_resumed)
		reply_format(&server->reply, "N"); /* the thread that ran alone has exited */
	else
		reply_stop(server, (struct thread){ inferior, inferior_any_thread(inferior) }, 0);
	stop_all(server);
	return false;
}

void server_resume(struct server *server)
{
	for (struct inferior *each = server->inferiors; each != NULL; each = each->next) {
		if (is_due(each)) {
			each->has_deferred = false;
			report(server, each, each->deferred);
			return;
		}
		/* The Ctrl-C crossed the last stop's reply, and gdb went on from that by itself. */
		if (server->interrupted && is_to_run(each)) {
			report_interrupt(server, each);
			return;
		}
	}
	for (struct inferior *each = server->inferiors; each != NULL; each = each->next)
		if (is_to_run(each) && !start_or_reply(server, each))
			return;
	server->waiting = true;
}

/* gdb has no word for a process that is lost to us, so it hears that it was killed. */
static void report_loss(struct server *server, struct inferior *inferior)
{
	complain_of_library();
	server->failed = true;
	report(server, inferior, (struct proc_event){ .kind = PROC_EVENT_EXIT, .status = SIGKILL });
}

void server_take_event(struct server *server, struct inferior *inferior)
{
	server->reply.size = 0;
	int wanted = next_event(server, inferior, 0);
	if (inferior->running)
		return;
	if (wanted == 0 && !server->interrupted && start_or_reply(server, inferior))
		return;

	stop_all(server);
	if (wanted < 0)
		report_loss(server, inferior);
	else if (wanted > 0)
		report(server, inferior, inferior->event);
	else if (server->interrupted)
		report_interrupt(server, inferior);
	server->waiting = false;
	connection_send(&server->connection, &server->reply);
}

void server_interrupt(struct server *server)
{
	server->interrupted = true;
	for (struct inferior *each = server->inferiors; each != NULL; each = each->next)
		if (each->running)
			proc_stop(each->handle);
}
