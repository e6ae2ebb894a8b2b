/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Following the code that the target maps and unmaps. loader.c notices a change. notices.c tells
 * the host's watcher thread, and holds the task until the host has read the new mappings.
 */
#ifndef CONTROL_CONTROLLER_LOADER_H
#define CONTROL_CONTROLLER_LOADER_H

#include "control/controller/task.h"
#include "control/protocol.h"

/* The most that the client has set in this program. Each level needs more watching. */
enum client_use {
	CLIENT_HAS_NOTHING,
	CLIENT_HAS_TRAPS, /* on the loader's hook or the entry point */
	CLIENT_HAS_UPROBES,
	CLIENT_HAS_PROBES /* breakpoints anywhere else */
};

struct loader {
	uint64_t hook_addr;  /* of the function that the loader calls at each change; or 0 */
	code_unit hook_code; /* as its file has it */
	bool hook_failed;    /* no breakpoint can be set there */
	enum client_use client;
};

/* Notices are numbered from 1. One is under way at a time, and later ones merge into `pending`. */
struct notices {
	bool wanted; /* the host has a watcher */
	uint64_t raised;
	uint64_t sent;
	uint64_t answered;
	uint64_t
		last_exec; /* the number of the last exec's notice; UINT64_MAX until it is raised */
	struct notice pending;
	unsigned sent_reasons;
	uint64_t check_due_ms; /* when to see why the host has not answered */
	bool host_stopped;     /* by job control or a debugger, so it cannot answer */
};

/* Sets or deletes our breakpoint on the loader's hook, whichever is needed now. */
void loader_update_hook(struct traced_process *p);

/* Whether system calls must tell of changes, since the hook has no breakpoint. */
bool loader_needs_calls(const struct traced_process *p);

/* Whether second mappings of code matter to the client. */
bool loader_wants_remaps(const struct traced_process *p);

/* Call this before setting what the client asks for, so that existing mappings are not "late". */
void loader_note_client_use(struct traced_process *p, enum client_use use);

/* A client that wants the loader's events counts as having a breakpoint on its hook. */
void loader_on_new_stops(struct traced_process *p);

void loader_on_reply(struct traced_process *p, unsigned reasons, const struct notice_reply *reply);

/* A task has hit a breakpoint, entered a system call, or left one. */
void loader_on_hit(struct traced_process *p, struct task *task);
void loader_on_entry(struct traced_process *p, struct task *task);
void loader_on_exit(struct traced_process *p, struct task *task, int64_t result);

/*
 * Whether the only task in this memory is in a watched mmap() of code over `addr`, or awaits the
 * host's reply to one. No hit there can be missed meanwhile.
 */
bool loader_is_mapping_over(const struct traced_process *p, uint64_t addr);

/* Forgets the breakpoints and semaphores whose memory is gone. */
void loader_drop_unmapped(struct traced_process *p);

/* Looks for overwritten traps, lost uprobes and new mappings that no event has told us of. */
void loader_check(struct traced_process *p);

/* Queues a notice, and keeps the held `task` waiting until the host has answered it. */
void notices_raise(struct traced_process *p, struct task *task, struct notice notice);

/* Sends a notice that belongs to no task, and waits for the reply. */
void notices_rescan_now(struct traced_process *p, enum notice_reason reason);

void notices_send(struct traced_process *p);
bool notices_take_reply(struct traced_process *p); /* false if there is none */

/* Finds out whether the host is stopped. If so, tasks go on without it. */
void notices_check_host(struct traced_process *p);
uint64_t notices_check_due_ms(const struct traced_process *p); /* or 0 */

#endif
