/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What the breakpoint*.c files share. A parameter `unit` is what tracee_peek() has just returned
 * for the breakpoint's address, and so may be a negative errno.
 */
#ifndef CONTROL_CONTROLLER_BREAKPOINTS_PRIVATE_H
#define CONTROL_CONTROLLER_BREAKPOINTS_PRIVATE_H

#include "control/controller/controller.h"

/* Returns NULL without memory. */
struct breakpoint *breakpoint_find_or_add(struct traced_process *p, uint64_t addr);

/* Returns false without memory. */
bool breakpoints_copy(struct breakpoints *to, const struct breakpoints *from);

/* Publishes the trap in the trap table, and then writes it. */
int breakpoint_insert_trap(struct traced_process *p, struct breakpoint *breakpoint);

/* Writes a set breakpoint's trap, or the code under it. A failure is reported. */
bool breakpoint_write(struct traced_process *p, uint64_t addr, bool as_trap);

/* Updates the trap table after a change that may have left a breakpoint without a trap. */
void breakpoint_unpublish_if_gone(struct traced_process *p, const struct breakpoint *breakpoint);

/* Writes the original code if `unit` is a trap. Memory that has gone is no error. */
int breakpoint_restore_code(struct tracee tracee, const struct breakpoint *breakpoint,
			    int64_t unit);

/* Whether a breakpoint still stands in the code in which it was set. */
bool breakpoint_is_intact(const struct traced_process *p, const struct breakpoint *breakpoint,
			  int64_t unit);

/* Whether its trap is gone from code that is otherwise as it was. */
bool breakpoint_was_overwritten(const struct traced_process *p, const struct breakpoint *breakpoint,
				int64_t unit);

/* Deletes a breakpoint for all its owners, without writing to the code. */
void breakpoint_drop(struct traced_process *p, struct breakpoint *breakpoint);

/* Returns false if no register is free, or a held task refuses it. Tasks load it as they resume. */
bool breakpoint_take_register(struct traced_process *p, struct breakpoint *breakpoint);
void breakpoint_free_register(struct traced_process *p, struct breakpoint *breakpoint);

/* If no register is free, takes one from an OWNER_MAPPER breakpoint, which becomes a trap. */
void breakpoints_make_room_in_registers(struct traced_process *p);

/* Frees so many registers for watchpoints, if need be from any breakpoint that can be a trap. */
bool breakpoints_vacate_registers(struct traced_process *p, size_t wanted);

/* Returns DEBUG_REG_COUNT if all are in use. */
size_t breakpoints_unused_register(const struct traced_process *p);

/* Loads the registers into a held task. Returns 0 or the kernel's refusal. */
int breakpoints_try_registers(const struct traced_process *p, struct task *task);

/* If it is in a register, interrupts the running threads so that they load it. */
void breakpoint_interrupt_for_register(struct traced_process *p,
				       const struct breakpoint *breakpoint);

#endif
