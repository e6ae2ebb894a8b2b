/* SPDX-License-Identifier: BSD-2-Clause */
/* USDT semaphores: 16-bit counters in the target, which we lower by as much as we raised them. */
#ifndef CONTROL_CONTROLLER_SEMAPHORES_H
#define CONTROL_CONTROLLER_SEMAPHORES_H

#include "control/controller/tracee.h"

/* A record stays after its last lowering, for a child that was forked while it was raised. */
struct semaphore {
	uint64_t addr;
	int raised;
};

struct semaphores {
	struct semaphore *items;
	size_t count;
	size_t capacity;
};

void semaphores_deinit(struct semaphores *list);
int semaphore_raise(struct traced_process *p, uint64_t addr);
int semaphore_lower(struct traced_process *p, uint64_t addr);
bool semaphores_lower_all(struct traced_process *p); /* false if a task has to be held first */
void semaphores_drop_unmapped(struct traced_process *p);

/* Takes our share out of the counters that a forked child has inherited. */
void semaphores_clean_child(const struct traced_process *p, struct tracee child);

/* Keeps that share for a child that is followed. Returns false without memory. */
bool semaphores_inherit(struct traced_process *child, const struct traced_process *parent);

#endif
