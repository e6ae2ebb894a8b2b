/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A process's breakpoints. Most are a trap written into the code. A few are in the debug registers,
 * at addresses that have a kernel uprobe or are likely to get one: there the kernel handles every
 * trap itself, and the tracer never hears of it.
 *
 * A "duplicate" is a breakpoint that we keep in a second mapping or a copy of the code, and whose
 * hits the client sees at the original's address.
 *
 * Adding a breakpoint may move all others, which invalidates pointers to them.
 */
#ifndef CONTROL_CONTROLLER_BREAKPOINTS_H
#define CONTROL_CONTROLLER_BREAKPOINTS_H

#include "control/controller/task.h"
#include "control/controller/tracee.h"
#include "control/controller/watchpoints.h"

enum breakpoint_owner {
	OWNER_CLIENT = 1,
	OWNER_LOADER = 2,   /* it is on the loader's hook */
	OWNER_MAPPER = 4,   /* it is on the C library's mmap() or mprotect() */
	OWNER_DUPLICATE = 8 /* it is a duplicate of the breakpoint at `origin` */
};

/* What has been seen of an announced uprobe's trap. */
enum uprobe_state {
	UPROBE_AWAITED,
	UPROBE_SEEN,
	UPROBE_LOST /* and the client has been told */
};

/*
 * A breakpoint without owners has been deleted. Its record is kept, since a thread or a forked
 * child may yet stop at its trap.
 */
struct breakpoint {
	uint64_t addr;		 /* 0 in an empty slot */
	uint64_t origin;	 /* of a duplicate */
	struct code_sample code; /* without traps */
	struct movable movable;	 /* of that code, if the client has set the breakpoint */
	uint32_t plan;		 /* see `struct site` */
	uint8_t owners;		 /* enum breakpoint_owner */
	bool in_register;
	bool register_only;    /* no trap may be written: it has a uprobe, or is shared */
	bool had_trap;	       /* ours or a uprobe's, which may have been copied */
	bool guarded;	       /* the client has announced a uprobe here */
	uint8_t uprobe;	       /* enum uprobe_state */
	bool is_probe;	       /* it is the client's, and not on the hook or the entry point */
	bool duplicate_failed; /* and that has been reported */
	bool copied;	       /* the program has put the trap here, by copying code */
	bool vanished;	       /* the trap went without us, and may have been moved */
};

/* Where a copy of an instruction can run (step_aside.c). */
struct room {
	bool is_known;
	uint64_t vdso;
	uint64_t addr; /* 0 if there is none */
	pid_t user;    /* the last task to use it */
};

struct breakpoints {
	struct breakpoint *slots; /* a hash table, at most half full */
	size_t capacity;
	size_t used;
	bool any_had_trap;
	bool traps_out; /* all traps have been taken out, for now or for good */
	uint64_t in_registers[DEBUG_REG_COUNT];	 /* addresses, or 0 */
	struct watched watched[DEBUG_REG_COUNT]; /* by the registers that have no breakpoint */
	bool registers_fail;			 /* a thread has refused them */
	uint64_t lifted;			 /* the one trap that is out for a step, or 0 */
	const struct traced_process *lifted_for;
	struct room room;
	uint64_t repair_due_ms;	     /* by clock_ms() */
	uint64_t search_refilled_ms; /* when the budget for searching children is full again */
	struct remaps remaps;	     /* the second mappings in which we keep duplicates */
	size_t remaps_found;	     /* by the last scan, with those that did not fit */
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

/* breakpoint_table.c */

/* Returns the record of an address, even if its breakpoint has been deleted; or NULL. */
struct breakpoint *breakpoint_find(const struct traced_process *p, uint64_t addr);
unsigned breakpoint_owners(const struct traced_process *p, uint64_t addr);

/* Returns the address at which the client is to see a hit at `addr`, or 0 if it is to see none. */
uint64_t breakpoint_for_client(const struct traced_process *p, uint64_t addr);

/* Forgets them all, after an exec. */
void breakpoints_forget(struct traced_process *p);
void breakpoints_deinit(struct breakpoints *table);

/* breakpoints.c. The first four return 0 or a negative errno. */
int breakpoint_set(struct traced_process *p, uint64_t addr, enum breakpoint_owner owner,
		   struct site site);
int breakpoint_delete(struct traced_process *p, uint64_t addr, enum breakpoint_owner owner);
int breakpoint_guard(struct traced_process *p, uint64_t addr, struct site site);
int breakpoint_unguard(struct traced_process *p, uint64_t addr);

/* Takes one trap out for a single step, and puts it back. A failure is reported. */
bool breakpoint_lift_trap(struct traced_process *p, uint64_t addr);
void breakpoint_lower_trap(struct traced_process *p);

/* Records that a copied trap is gone, for the other threads that have met it already. */
void breakpoint_note_removed_copy(struct traced_process *p, uint64_t addr);

/* breakpoint_registers.c, for a held task */
void breakpoints_load_registers(struct traced_process *p, struct task *task);
void breakpoints_unload_registers(struct task *task);

/* breakpoint_sweeps.c */
bool breakpoints_take_out(struct traced_process *p); /* false if a task has to be held first */
void breakpoints_put_back(struct traced_process *p);
void breakpoints_drop_unmapped(struct traced_process *p);

/* Sets those again whose traps were overwritten. Unless `in_time`, it reports possible losses. */
void breakpoints_repair(struct traced_process *p, bool in_time);

/* Reports announced uprobes that have gone, and with `all_due` also those that never came. */
void breakpoints_check_uprobes(struct traced_process *p, bool all_due);

/* Takes the traps out of a forked child. */
void breakpoints_clean_child(struct traced_process *p, struct tracee child);

/* Gives a forked child that is followed its parent's breakpoints. False without memory. */
bool breakpoints_inherit(struct traced_process *child, struct traced_process *parent);

/* remaps.c */

/* Takes a new list of second mappings. Unless `in_time`, new duplicates are reported as late. */
void remaps_update(struct traced_process *p, const struct remaps *remaps, bool in_time);

/* Call the first after setting a breakpoint at `origin`, and the second after any other change. */
void remaps_add_duplicates(struct traced_process *p, uint64_t origin);
void remaps_renew_duplicates(struct traced_process *p, uint64_t origin);

/* copies.c */

/*
 * A task has met an unknown trap. If it is a copy of ours, adopts or removes it and returns true.
 */
bool copies_take_trap(struct traced_process *p, pid_t tid, uint64_t addr);

/* Whether the code around a breakpoint is still what was sampled. */
bool copy_is_intact(const struct traced_process *p, const struct breakpoint *breakpoint);

/* copy_search.c. Removes all copied traps. Returns false if a task has to be held first. */
bool copies_clean(struct traced_process *p, struct tracee tracee, bool at_detach);

#endif
