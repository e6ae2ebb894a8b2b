/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The addresses that the tracer watches, and what it wants at each. A point has a breakpoint or a
 * uprobe, never both: the kernel would keep the trap to itself. Points belong to the module in
 * which they lie, and go with it.
 */
#ifndef TOOLS_COMMANDS_TRACE_PROBE_POINTS_H
#define TOOLS_COMMANDS_TRACE_PROBE_POINTS_H

#include "commands/trace/probes.h"

struct action {
	struct probe *probe;
	bool at_resolver; /* the probe belongs at the address that this function returns */
	char *usdt_args;
	uint64_t semaphore_addr; /* or 0 */
	bool raised;
	struct action *next;
};

/* The tracer's own reasons to stop. */
enum role {
	ROLE_LOADER = 0x01,
	ROLE_PROGRAM_ENTRY = 0x02,
	ROLE_SETJMP = 0x04,
	ROLE_AFTER_SETJMP = 0x08,
	ROLE_LONGJMP = 0x10,
	ROLE_UNWINDER = 0x20, /* is told the landing pad of an exception */
	ROLE_LANDING_PAD = 0x40
};

struct point {
	uint64_t addr;
	uint64_t file_offset;
	struct module *module;
	struct action *actions;
	unsigned roles;
	size_t awaited;	      /* by how many calls, as their return address */
	unsigned recent_hits; /* of its breakpoint */
	bool trapped;
	bool refused;	   /* a uprobe */
	uint64_t *counter; /* of its uprobe, in memory that the kernel writes; or NULL */
	struct point *next;
};

struct module {
	const struct proc_object *object;
	char *path; /* by which the kernel can open the file, or NULL */
	struct point *points;
	struct counters *counters;
	bool unarmed;	 /* some point of it has neither breakpoint nor uprobe yet */
	bool listed;	 /* in the latest walk of the objects */
	bool searched;	 /* for the sites of the requests */
	bool deferred;	 /* but not yet for those that name one object */
	bool watched;	 /* for longjmp() and its kin */
	bool doubtful;	 /* it was searched without all of its names, which has yet to be told */
	bool complained; /* of lost events */
	struct module *next;
};

struct points {
	struct proc_handle *handle;
	bool use_uprobes;
	unsigned uprobe_groups; /* how many have been made */
	unsigned recent_hits;
	void *point_tree;
	void *module_tree;
	struct module *modules;
	bool incomplete; /* events are known to be missing */
};

/* Forgets everything, once an exec or a detach has removed the breakpoints. */
void points_clear(struct points *points);

/* Finds an object's module, or adds one. */
struct module *points_module(struct points *points, const struct proc_object *object);

/* Forgets the modules that are not `listed`, and resets that mark in the others. */
void points_sweep(struct points *points);

struct point *points_find(const struct points *points, uint64_t addr);

/* These find a point, or add one. The second gives NULL for code that comes from no file. */
struct point *points_at_site(struct points *points, const struct proc_site *site);
struct point *points_at(struct points *points, uint64_t addr);

/* Gives the address of an object's symbol of a type, STT_*, or 0. It reads no DWARF. */
uint64_t points_symbol(const struct points *points, const struct proc_object *object,
		       const char *name, unsigned type);

/* Finds a point's action for a probe, or adds one. It takes effect at the next points_arm(). */
struct action *point_action(struct point *point, struct probe *probe, bool at_resolver);
void points_arm(struct points *points);

/*
 * Notes a hit, and now and then turns the busiest breakpoints into uprobes. If this point is one of
 * them, the stopped thread has yet to pass the uprobe, and will be counted then.
 */
void points_note_hit(struct points *points, struct point *point);

/* Replaces all uprobes by breakpoints, for good. The counts are kept. */
void points_give_up_uprobes(struct points *points);

/* Sets a breakpoint now, and returns whether there is one. */
bool points_trap(struct points *points, struct point *point);
void points_add_role(struct points *points, uint64_t addr, enum role role);

/* Deletes a point's breakpoint if nothing needs it. */
void points_relax(struct points *points, struct point *point);

/* Takes away the actions of the probes that are withdrawn. */
void points_drop_withdrawn(struct points *points);

/*
 * Warns that events will be missing, which fails the trace. One cause is apt to fail thousands of
 * sites, so only a module's first is told. `module` may be NULL.
 */
void points_note_loss(struct points *points, struct module *module, const char *why);

/* The same for a call of the library that has just failed, unless the target was killed. */
void points_note_failure(struct points *points, struct module *module);

#endif
