/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A controller process, and the host's ends of the connection to it. A control owns the channel,
 * and its lock covers each exchange.
 */
#ifndef CONTROL_CLIENT_CHANNEL_H
#define CONTROL_CLIENT_CHANNEL_H

#include "control/protocol.h"

struct channel {
	struct sockets sockets;
	struct mailbox *mailbox;
	struct trap_table traps;
	pid_t controller;
	pid_t host;
	unsigned generation; /* the host's fork_generation() */
};

/* Starts a controller. On failure too, channel_deinit() must follow. */
int channel_init(struct channel *channel);

/* Ends the controller, which lets its target go if it has not yet, and reaps it. */
void channel_deinit(struct channel *channel);

/* Whether this is a forked child of the host, in which the channel is a mere copy. */
bool channel_is_inherited(const struct channel *channel);

/* These two give -EPIPE, and set no message, if the controller is gone or is our parent's. */
int channel_send(const struct channel *channel, const struct request *request);
int channel_call(const struct channel *channel, const struct request *request);

/* Takes the byte of the last event from `stop_fd`. */
void channel_clear_stop_fd(const struct channel *channel);

#endif
