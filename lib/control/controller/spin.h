/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Looking for a message a little while before sleeping for it. Host, controller and target take
 * turns, and to wake a processor that has gone idle can cost more than a whole turn, above all in
 * a virtual machine. A spin that was in vain is not tried again for a while, so neither rare
 * events nor a busy machine pay for it.
 */
#ifndef CONTROL_CONTROLLER_SPIN_H
#define CONTROL_CONTROLLER_SPIN_H

#include <stdbool.h>

/* All zeroes is one that will be tried. */
struct spin {
	unsigned skips; /* left until the next try */
	unsigned backoff;
};

/* Calls `has_come` until it returns true, or spinning does not pay. Returns its last answer. */
bool spin_for(struct spin *spin, bool (*has_come)(void *arg), void *arg);

#endif
