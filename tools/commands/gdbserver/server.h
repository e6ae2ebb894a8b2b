/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * proctool gdbserver: gdb's remote protocol in all-stop mode, as the appendix "Remote Serial
 * Protocol" of gdb's manual defines it. gdb sends a request and waits for its reply. The reply to
 * a request that resumes is sent at the next stop, and until then gdb can only interrupt.
 *
 *   command.c            the command line, and the loop that waits for gdb and the processes
 *   connection.h         bytes to packets (packet.h) and back
 *   request.h, reply.h   the fields of a packet
 *   dispatch.c           finds each request's handler (handlers.h)
 *   inferior.h           one process
 *   calls.h              the functions that gdb calls in it, which must end well without gdb
 *   resume.c             what gdb asks to run; events.c says when to answer, and stop_reply.c how
 *   transfers.c          documents that gdb reads in pieces (documents.h)
 */
#ifndef TOOLS_COMMANDS_GDBSERVER_SERVER_H
#define TOOLS_COMMANDS_GDBSERVER_SERVER_H

#include "commands/gdbserver/connection.h"
#include "commands/gdbserver/inferior.h"
#include "commands/gdbserver/request.h"

#include <signal.h>

/* What gdb has said that it understands */
struct features {
	bool multiprocess;
	bool swbreak;
	bool fork_events;
	bool vfork_events;
	bool exec_events;
	bool no_resumed;
};

struct thread {
	struct inferior *inferior; /* NULL if there is no such thread */
	pid_t tid;
};

/* The document that gdb is reading */
struct transfer {
	char *name; /* the request, up to its offset */
	char *bytes;
	size_t size;
};

static inline void transfer_clear(struct transfer *transfer)
{
	free(transfer->name);
	free(transfer->bytes);
	*transfer = (struct transfer){ 0 };
}

/* The files that gdb has opened. It may use no other descriptor of ours. */
struct open_files {
	pid_t view; /* paths are as this process sees them, or as we do if it is 0 */
	int *fds;
	size_t count;
};

struct server {
	struct connection connection;
	struct reply reply;
	struct features features;
	bool extended; /* gdb may start and attach to processes */

	const char *program; /* from our command line, or NULL */
	bool randomize;	     /* the addresses of the commands that we start */
	sigset_t old_mask;   /* which they get */

	struct inferior *inferiors;
	struct thread selected;	    /* for registers and memory; each stop selects its thread */
	struct thread_id to_resume; /* for the requests that are older than vCont */
	pid_t stop_tid;		    /* these two are of the last stop */
	gdb_signal stop_signal;

	bool waiting;	  /* gdb waits for a stop */
	bool interrupted; /* it has sent Ctrl-C, and has not yet been told of a SIGINT */
	bool passed_signals[GDB_SIGNALS];    /* are delivered without a stop */
	bool discarded_signals[GDB_SIGNALS]; /* are not delivered at a detach */

	struct transfer transfer;
	struct open_files files;
	bool failed;
};

/* dispatch.c: acts on all that the connection has received. */
void server_answer(struct server *server);

/* server.c. Each of the first two selects the new process, or complains and returns false. */
bool server_launch(struct server *server, char *const *argv);
bool server_attach(struct server *server, pid_t pid);

/* As inferior_create() and inferior_destroy(), for the server's list. */
struct inferior *server_add(struct server *server, struct proc_handle *handle, bool attached);
bool server_remove(struct server *server, struct inferior *inferior, int reason);

/* Kills the processes that we started, lets the others go, and frees what the server holds. */
void server_deinit(struct server *server);

/* Tells the library which optional events gdb wants. Returns -1 as the library does. */
int server_choose_stops(const struct server *server, struct inferior *inferior);

/* A `pid` of ID_ANY or ID_ALL is the selected process. Returns NULL if there is none. */
struct inferior *server_find(const struct server *server, pid_t pid);
struct thread server_find_thread(const struct server *server, struct thread_id id);

/* events.c: starts each process as its `run` says. Then gdb waits, or the reply is ready. */
void server_resume(struct server *server);

/* Deals with a running process's event. If gdb is to hear of it, sends that and ends the wait. */
void server_take_event(struct server *server, struct inferior *inferior);

void server_interrupt(struct server *server);

/* stop_reply.c: each tells gdb of a stop, and selects its thread. */
void reply_event(struct server *server, struct inferior *inferior, const struct proc_event *event);
void reply_stop(struct server *server, struct thread thread, gdb_signal signal);

#define THREAD_ID_SIZE sizeof("p7fffffff.7fffffff")

/* Spells a thread's id as gdb has asked for, and returns `text`. */
char *format_thread_id(const struct server *server, pid_t pid, pid_t tid,
		       char text[THREAD_ID_SIZE]);

#endif
