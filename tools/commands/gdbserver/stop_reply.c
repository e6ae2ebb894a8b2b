/* SPDX-License-Identifier: BSD-2-Clause */
/* Telling gdb of a stop. Unless it is for a signal, it counts as a SIGTRAP with a reason. */
#include "commands/gdbserver/handlers.h"

#include <inttypes.h>
#include <string.h>
#include <sys/wait.h>

char *format_thread_id(const struct server *server, pid_t pid, pid_t tid, char text[THREAD_ID_SIZE])
{
	if (server->features.multiprocess)
		snprintf(text, THREAD_ID_SIZE, "p%x.%x", (unsigned)pid, (unsigned)tid);
	else
		snprintf(text, THREAD_ID_SIZE, "%x", (unsigned)tid);
	return text;
}

static void begin(struct server *server, struct thread thread, gdb_signal signal)
{
	server->selected = thread;
	server->stop_tid = thread.tid;
	server->stop_signal = signal;
	transfer_clear(&server->transfer);
	reply_format(&server->reply, "T%02x", signal);
}

/* The registers save gdb a request. They follow the reason, which may say that they are new. */
static void finish(struct server *server)
{
	struct thread thread = server->selected;
	char id[THREAD_ID_SIZE];
	reply_frame_registers(&server->reply, thread);
	reply_format(&server->reply, "thread:%s;",
		     format_thread_id(server, thread.inferior->pid, thread.tid, id));
}

void reply_stop(struct server *server, struct thread thread, gdb_signal signal)
{
	begin(server, thread, signal);
	finish(server);
}

static void reply_exit(struct server *server, struct inferior *inferior, int status)
{
	if (WIFEXITED(status))
		reply_format(&server->reply, "W%02x", WEXITSTATUS(status));
	else
		reply_format(&server->reply, "X%02x", signal_to_gdb(WTERMSIG(status)));
	if (server->features.multiprocess)
		reply_format(&server->reply, ";process:%x", (unsigned)inferior->pid);
	server_remove(server, inferior, 0);
}

static void hold_signal(struct inferior *inferior, const struct proc_event *event)
{
	struct held_signal *held = held_signals_add(&inferior->signals, event->tid);
	held->signal = event->signal;
	memcpy(&held->info, event->siginfo, sizeof(held->info));
}

static void add_child(struct server *server, struct inferior *parent,
		      const struct proc_event *event)
{
	struct inferior *child = server_add(server, event->child, parent->attached);
	if (child == NULL)
		return;
	child->syscalls = parent->syscalls;
	breakpoint_table_copy(&child->breakpoints, &parent->breakpoints);
	breakpoint_table_flush(&child->breakpoints, child->handle);
	breakpoint_table_flush(&parent->breakpoints, parent->handle);

	char id[THREAD_ID_SIZE];
	reply_format(&server->reply, "%s:%s;", event->kind == PROC_EVENT_FORK ? "fork" : "vfork",
		     format_thread_id(server, child->pid, child->pid, id));
}

static void add_exec(struct server *server, struct inferior *inferior)
{
	inferior_note_exec(inferior);
	char path[PATH_MAX];
	if (!server->features.exec_events)
		return;
	if (!inferior_exec_path(inferior, path))
		complain("cannot tell what process %d has run: %s", inferior->pid, strerror(errno));
	reply_format(&server->reply, "exec:");
	reply_hex(&server->reply, path, strlen(path));
	reply_format(&server->reply, ";");
}

static void add_reason(struct server *server, struct inferior *inferior,
		       const struct proc_event *event)
{
	struct reply *reply = &server->reply;
	switch (event->kind) {
	case PROC_EVENT_BREAKPOINT:
		if (server->features.swbreak)
			reply_format(reply, "swbreak:;");
		break;
	case PROC_EVENT_WATCHPOINT:
		reply_format(reply, "watch:%" PRIx64 ";", event->addr);
		break;
	case PROC_EVENT_SIGNAL:
	case PROC_EVENT_JOB_STOP: /* gdb will pass this signal too, which must not send it again */
		hold_signal(inferior, event);
		break;
	case PROC_EVENT_SYSENTRY:
		reply_format(reply, "syscall_entry:%lx;", (unsigned long)event->syscall.number);
		break;
	case PROC_EVENT_SYSEXIT:
		reply_format(reply, "syscall_return:%lx;", (unsigned long)event->syscall.number);
		break;
	case PROC_EVENT_FORK:
	case PROC_EVENT_VFORK:
		add_child(server, inferior, event);
		break;
	case PROC_EVENT_VFORK_DONE:
		reply_format(reply, "vforkdone:;");
		break;
	case PROC_EVENT_EXEC:
		add_exec(server, inferior);
		break;
	default:
		break;
	}
}

void reply_event(struct server *server, struct inferior *inferior, const struct proc_event *event)
{
	if (event->kind == PROC_EVENT_EXIT) {
		reply_exit(server, inferior, event->status);
		return;
	}
	bool has_signal = event->kind == PROC_EVENT_SIGNAL || event->kind == PROC_EVENT_JOB_STOP;
	begin(server, (struct thread){ inferior, event->tid },
	      signal_to_gdb(has_signal ? event->signal : SIGTRAP));
	add_reason(server, inferior, event);
	finish(server);
}
