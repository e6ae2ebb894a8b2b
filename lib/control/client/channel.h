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
	atomic_uint *users; /* how many channels lead to that controller */
	pid_t host;
	unsigned generation; /* the host's fork_generation() */
};

/* Starts a controller. On failure too, channel_deinit() must follow. */
int channel_init(struct channel *channel);

/*
 * Connects to the child of the fork that `request` names. Gives its memory's descriptor, or -1. On
 * failure too, channel_deinit() must follow.
 */
int channel_init_child(struct channel *channel, const struct channel *parent,
		       const struct request *request, int *memory);

/* The controller lets the target go, if it has not yet. With its last channel it is reaped. */
void channel_deinit(struct channel *channel);

/* Whether this is a forked child of the host, in which the channel is a mere copy. */
bool channel_is_inherited(const struct channel *channel);

/* These two give -EPIPE, and set no message, if the controller is gone or is our parent's. */
int channel_send(const struct channel *channel, const struct request *request);
int channel_call(const struct channel *channel, const struct request *request);

/*
 * Receives a message and up to `max` descriptors, as recv() does. Returns -1 with EMFILE if some
 * found no room; the message has then arrived, and so may others of them.
 */
ssize_t channel_receive(int socket, void *message, size_t size, void *fds, size_t max);

/* Takes the byte of the last event from `stop_fd`. */
void channel_clear_stop_fd(const struct channel *channel);

#endif
