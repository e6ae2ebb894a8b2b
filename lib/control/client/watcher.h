/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The thread that follows the target's loader. It answers the controller's notices by refreshing
 * the space. It takes no lock of the control's, so the target never waits for a busy client.
 */
#ifndef CONTROL_CLIENT_WATCHER_H
#define CONTROL_CLIENT_WATCHER_H

#include <stdatomic.h>

#include "control/client/channel.h"
#include "space/space.h"

/* All zeroes is a watcher that has not been started. */
struct watcher {
	struct space *space;
	int socket;
	struct remaps *remaps; /* in the mailbox */
	code_unit hook_code;   /* as the file has it */
	pthread_t thread;
	unsigned generation; /* the host's fork_generation() */
	bool started;
	bool starting_up; /* the loader has yet to finish with the program's own libraries */
	bool before_base; /* it has yet to begin them, and can only have loaded auditors */

	/* Any thread may read these. They do not change while a thread is stopped at the hook. */
	_Atomic uint64_t hook_addr; /* or 0 */
	_Atomic rd_event_e event;
	_Atomic rd_state_e state;
	atomic_bool controller_gone;
};

/* The target is stopped, and `space` is current. `channel` stays the caller's. */
int watcher_start(struct watcher *watcher, struct space *space, const struct channel *channel);

/* Ends the thread. The controller then sees its socket close, and releases the target. */
void watcher_stop(struct watcher *watcher);

#endif
