/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What we have put into an address space. A followed child of vfork() has a handle of its own but
 * lives in its parent's memory, so the two are "sharers" of one such record, and a breakpoint that
 * is set or deleted through either handle is so for both.
 */
#ifndef CONTROL_CONTROLLER_VM_H
#define CONTROL_CONTROLLER_VM_H

#include "control/controller/breakpoints.h"
#include "control/controller/semaphores.h"

struct vm {
	struct breakpoints breakpoints;
	struct semaphores semaphores;
};

/* Visits `p` too. The body must take no wait status, which could end a sharing. */
#define FOR_EACH_SHARER(each, p)                                                                   \
	for (struct traced_process * (each) = (p); (each) != NULL;                                 \
	     (each) = (each)->next_sharer != (p) ? (each)->next_sharer : NULL)

bool vm_is_shared(const struct traced_process *p);

/* Gives a new child its parent's record, or with `shares` false a copy. False without memory. */
bool vm_inherit(struct traced_process *child, struct traced_process *parent, bool shares);

/* Leaves a shared record for an empty one. A sharer gets its tasks, unseen by the client. */
void vm_leave(struct traced_process *p);

/* These keep the trap table of every sharer. The first returns false without memory. */
bool vm_publish_trap(struct traced_process *p, uint64_t addr, code_unit original);
void vm_withdraw_trap(struct traced_process *p, uint64_t addr);

bool vm_all_stopped(struct traced_process *p);
void vm_await_all_stopped(struct traced_process *p);

/* Returns the task that sleeps in the vfork() that made `child`, or NULL. */
struct task *vm_vfork_parent(struct traced_process *p, pid_t child);

#endif
