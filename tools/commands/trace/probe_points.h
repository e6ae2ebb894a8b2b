/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A probe point is an address that the tracer watches, with the actions to take there. It has a
 * breakpoint or a uprobe, never both, because the kernel would not report the trap to us. Each
 * point is owned by the module in which it lies, and is freed with it.
 */
#ifndef TOOLS_COMMANDS_TRACE_PROBE_POINTS_H
#define TOOLS_COMMANDS_TRACE_PROBE_POINTS_H

#include "commands/trace/probes.h"

struct action {
	struct probe *probe;
	bool at_resolver; /* this is an ifunc resolver; probe the address that it returns */
	char *usdt_args;
	uint64_t semaphore_addr; /* or 0 */
	bool raised;
	struct action *next;
};

/* Why the tracer itself stops at a point, apart from the user's probes. */
enum role {
	ROLE_LOADER = 0x01,
	ROLE_PROGRAM_ENTRY = 0x02,
	ROLE_SETJMP = 0x04,
	ROLE_AFTER_SETJMP = 0x08,
	ROLE_LONGJMP = 0x10,
	ROLE_UNWINDER = 0x20, /* _Unwind_SetIP(), whose argument is an exception's landing pad */
	ROLE_LANDING_PAD = 0x40
};

struct probe_point {
	uint64_t addr;
	uint64_t file_offset;
	struct module *module;
	struct action *actions;
	unsigned roles;
	size_t pending_returns; /* how many open calls have this return address */
	unsigned recent_hits;	/* of its breakpoint */
	bool has_breakpoint;
	bool uprobe_refused; /* the kernel did not place a uprobe here */
	uint64_t *counter;   /* of its uprobe, in memory that the kernel writes; or NULL */
	struct probe_point *next;
};

struct module {
	const struct proc_object *object;
	char *path; /* by which the kernel can open the file, or NULL */
	struct probe_point *points;
	struct counters *counters;
	bool unarmed;	       /* some point of it has neither breakpoint nor uprobe yet */
	bool listed;	       /* seen in the current walk of the objects */
	bool searched;	       /* the requests have been resolved in it */
	bool deferred;	       /* except for the requests that name one object */
	bool jumps_watched;    /* setjmp(), longjmp() and the like have breakpoints */
	bool names_incomplete; /* some of its names were missing; a warning is due */
	bool loss_reported;    /* lost events have been reported */
	struct module *next;
};

struct probe_points {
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
void probe_points_clear(struct probe_points *points);

/* Finds an object's module, or adds one. */
struct module *probe_points_module(struct probe_points *points, const struct proc_object *object);

/* Forgets the modules that are not `listed`, and resets that mark in the others. */
void probe_points_drop_unlisted(struct probe_points *points);

struct probe_point *probe_points_find(const struct probe_points *points, uint64_t addr);

/* These find or add a point. The second returns NULL for code that comes from no file. */
struct probe_point *probe_points_at_site(struct probe_points *points, const struct proc_site *site);
struct probe_point *probe_points_at(struct probe_points *points, uint64_t addr);

/* Returns the address of an object's symbol of type STT_*, or 0. It reads no DWARF. */
uint64_t probe_points_symbol(const struct probe_points *points, const struct proc_object *object,
			     const char *name, unsigned type);

/* Finds or adds a point's action for a probe. It takes effect at the next probe_points_arm(). */
struct action *probe_point_action(struct probe_point *point, struct probe *probe, bool at_resolver);
void probe_points_arm(struct probe_points *points);

/*
 * Counts a breakpoint hit, and periodically turns the busiest breakpoints into uprobes. If this
 * point becomes one, the uprobe counts the current hit when the thread resumes.
 */
void probe_points_note_hit(struct probe_points *points, struct probe_point *point);

/* Replaces all uprobes by breakpoints, for good. The counts are kept. */
void probe_points_give_up_uprobes(struct probe_points *points);

/* Sets a breakpoint now, and returns whether there is one. */
bool probe_points_trap(struct probe_points *points, struct probe_point *point);
void probe_points_add_role(struct probe_points *points, uint64_t addr, enum role role);

/* Deletes a point's breakpoint if nothing needs it. */
void probe_points_untrap_if_unused(struct probe_points *points, struct probe_point *point);

/* Removes the actions of the probes that are withdrawn. */
void probe_points_drop_withdrawn(struct probe_points *points);

/*
 * Warns that events will be missing, which fails the trace. One cause often affects thousands of
 * sites, so each module gets one warning. `module` may be NULL.
 */
void probe_points_note_loss(struct probe_points *points, struct module *module, const char *why);

/* Warns in the same way of the library call that has just failed, unless the target is gone. */
void probe_points_note_failure(struct probe_points *points, struct module *module);

#endif
