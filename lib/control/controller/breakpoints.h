/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The controller's breakpoints. Most are a trap written into the code. A few are in the debug
 * registers, for the places where the kernel's uprobes are, or are likely to come: the kernel keeps
 * any trap at a uprobe's address to itself.
 *
 * Adding a breakpoint may move all others, so a pointer to one does not outlast that.
 */
#ifndef CONTROL_CONTROLLER_BREAKPOINTS_H
#define CONTROL_CONTROLLER_BREAKPOINTS_H

#include "control/controller/task.h"
#include "control/controller/tracee.h"
#include "control/protocol.h"

enum breakpoint_owner {
	OWNER_CLIENT = 1,
	OWNER_LOADER = 2,   /* it is on the loader's hook */
	OWNER_MAPPER = 4,   /* it is on the C library's mmap() or mprotect() */
	OWNER_DUPLICATE = 8 /* it is in a second mapping or a copy of the code at `origin` */
};

/* What has been seen of an announced uprobe's trap. */
enum uprobe_state {
	UPROBE_AWAITED,
	UPROBE_SEEN,
	UPROBE_LOST /* and the client has been told */
};

/* One without owners has been deleted. It is kept, as a thread or a child may yet meet its trap. */
struct breakpoint {
	uint64_t addr; /* 0 in an empty slot */
	uint64_t origin;
	struct code_sample code; /* without traps */
	uint8_t owners;
	bool in_register;
	bool register_only; /* its code must not be written: it has a uprobe, or is shared */
	bool had_trap;	    /* a trap has been here, be it a uprobe's, and may have been copied */
	bool guarded;	    /* the client has a uprobe here */
	uint8_t uprobe;	    /* enum uprobe_state */
	bool is_probe; /* the client's breakpoint here is on neither the hook nor the entry point */
	bool duplicate_failed; /* a mirror could not be set here, and the client has been told */
	bool copied;	       /* the program itself has put the trap here */
	bool vanished;	       /* the trap went without us, and may have been moved */
};

struct breakpoints {
	struct breakpoint *slots; /* a hash table, at most half full */
	size_t capacity;
	size_t used;
	bool any_had_trap;
	bool traps_out; /* the traps are on record only */
	uint64_t in_registers[DEBUG_REG_COUNT];
	bool registers_fail;
	uint64_t repair_due_ms;	     /* by clock_ms() */
	uint64_t search_refilled_ms; /* when the allowance for children's data is whole again */
	struct remaps remaps;	     /* those that have their mirrors */
	size_t remaps_found;	     /* at the last look, with those that did not fit */
};

#define FOR_EACH_BREAKPOINT(slot, table)                                                           \
	for (struct breakpoint * (slot) = (table)->slots;                                          \
	     (slot) != NULL && (slot) != (table)->slots + (table)->capacity; (slot)++)

static inline bool breakpoint_has_trap(const struct breakpoint *breakpoint)
{
	return breakpoint != NULL && breakpoint->owners != 0 && !breakpoint->in_register;
}

/* Whether hits in a copy of its code matter to the client. */
static inline bool breakpoint_is_wanted(const struct breakpoint *breakpoint)
{
	return (breakpoint->owners & OWNER_CLIENT) != 0 || breakpoint->guarded;
}

/* controller_breakpoints.c */
void breakpoints_forget(struct traced_process *p);
struct breakpoint *breakpoint_find(const struct traced_process *p,
				   uint64_t addr); /* or a deleted one */
unsigned breakpoint_owners(const struct traced_process *p, uint64_t addr);
uint64_t breakpoint_for_client(const struct traced_process *p,
			       uint64_t addr); /* that it knows, or 0 */
int breakpoint_set(struct traced_process *p, uint64_t addr, enum breakpoint_owner owner,
		   struct site site);
int breakpoint_guard(struct traced_process *p, uint64_t addr, struct site site);
int breakpoint_unguard(struct traced_process *p, uint64_t addr);
int breakpoint_delete(struct traced_process *p, uint64_t addr, enum breakpoint_owner owner);
void breakpoint_note_removed_copy(struct traced_process *p, uint64_t addr);
bool breakpoint_expose(struct traced_process *p, uint64_t addr, bool exposed);
void breakpoints_load_registers(struct traced_process *p, struct task *task);
void breakpoints_unload_registers(struct task *task);
bool breakpoints_take_out(struct traced_process *p); /* false if a task has to be held first */
void breakpoints_put_back(struct traced_process *p);
void breakpoints_drop_unmapped(struct traced_process *p);
void breakpoints_repair(struct traced_process *p, bool in_time); /* those whose traps have gone */
void breakpoints_check_uprobes(struct traced_process *p, bool all_due);
void breakpoints_clean_child(struct traced_process *p, struct tracee child);

/* controller_remaps.c */
void remaps_update(struct traced_process *p, const struct remaps *remaps, bool in_time);
void remaps_add_duplicates(struct traced_process *p, uint64_t origin);
void remaps_renew_duplicates(struct traced_process *p,
			     uint64_t origin); /* after any other change to it */

/* controller_copies.c */
bool copies_take_trap(struct traced_process *p, pid_t tid,
		      uint64_t addr); /* if it is one of ours */
bool copy_is_intact(const struct traced_process *p, const struct breakpoint *breakpoint);

/* controller_copy_search.c. Returns false if a task has to be held first. */
bool copies_clean(struct traced_process *p, struct tracee tracee, bool at_detach);

#endif
