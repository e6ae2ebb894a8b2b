/* SPDX-License-Identifier: BSD-2-Clause */
/* The inside of a control, for the files that implement control.h. */
#ifndef CONTROL_CLIENT_CONTROL_PRIVATE_H
#define CONTROL_CLIENT_CONTROL_PRIVATE_H

#include "base/error.h"
#include "control/client/channel.h"
#include "control/client/control.h"
#include "control/client/watcher.h"
#include "target/live/live.h"

/* Where the stopped thread stands with respect to the breakpoint that stopped it. */
enum step_over_state {
	STEP_OVER_NONE,	   /* there is none, or the thread is past it */
	STEP_OVER_TRAPPED, /* its pc reads as one past the trap */
	STEP_OVER_REWOUND, /* the client has set its pc back to the trap */
	STEP_OVER_DEFERRED /* the client has asked for a step; the next request takes it */
};

struct control {
	struct tracer tracer; /* first, so that the target's calls can find the control */
	struct channel channel;
	struct watcher watcher;
	struct space *space;
	struct target *target; /* the space's, which a child has before its space */
	int child_memory;      /* from the claim of a child until its target takes it; or -1 */
	int child_pidfd;       /* of a target that is ours to reap, or -1 */

	pthread_mutex_t lock;
	pthread_cond_t no_waiters;
	unsigned waiters;
	int state;
	uint64_t events_seen;
	struct event event;  /* the last one */
	bool event_is_due;   /* the client has yet to be given it, and `stop_fd` has its byte */
	lwpstatus_t status;  /* of that event, for proc_getlwpstatus() to lend */
	int wait_status;     /* of that event, or of the end */
	bool stop_is_latest; /* nothing has superseded `event`: no continue, no reported end */
	enum step_over_state step_over;
	unsigned failures_reported[FAILURE_KINDS];
};

/* Takes the lock, and makes a request of a target that has not ended, after any deferred step. */
int control_request_live(struct control *control, struct request request);

/* Gives a claimed child a space like its parent's. On failure it lets the child go. */
int control_adopt(struct control *child, pid_t pid, struct space *parent, struct space **space);

/* The calls of `tracer`. */
ssize_t control_trace_read(struct tracer *tracer, const struct memory *raw, uint64_t addr,
			   void *buffer, size_t size);
int control_trace_get_regs(struct tracer *tracer, pid_t tid, struct proc_regs *regs);
ssize_t control_trace_get_regset(struct tracer *tracer, pid_t tid, unsigned type, void *buffer,
				 size_t size);

static inline const struct process *control_process(const struct control *control)
{
	return live_target_process(control->target);
}

/* For all the rest, the caller holds the lock. */

/* Brings the state up to date with the end of the target or the controller, and returns it. */
int control_update_state(struct control *control);

int control_need_alive(struct control *control);
int control_need_stop(struct control *control);

/* Makes a request. It sets the message for -ESRCH and -ENOMEM; the caller explains the rest. */
int control_request(struct control *control, struct request request);
int control_request_live_locked(struct control *control, struct request request);

/* The same for a request that needs its thread to be stopped; it explains that too. */
int control_request_thread(struct control *control, struct request request);

/* Gets the channel of the last event's child. */
int control_claim_child(struct control *control, struct control **child);

/* Makes the last event count as given. */
void control_dismiss_event(struct control *control);

/* Takes a deferred step, before the client can see that it was deferred. */
int control_flush_step_locked(struct control *control);

/* Fails if there has been a failure of this kind since the last call. */
int control_take_failure(struct control *control, enum failure_kind kind);

#endif
