/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A point is an address that the trace watches in one process, with what to do at its records. It
 * is owned by the module in which it lies. Its plan only ever gains values, so a record that was
 * written by an older plan can still be read.
 */
#ifndef TRACE_POINTS_H
#define TRACE_POINTS_H

#include "probe/arguments.h"
#include "trace/plans.h"
#include "trace/probes.h"
#include "trace/values.h"

struct trace_process;

/* A probe at a point. That of a return lies at the function's entry. */
struct action {
	struct action *next;
	struct probe *probe;
	bool at_resolver; /* this is an indirect function's resolver; probe what it returns */
	bool wants_stack;
	bool is_raised;
	uint32_t max_string;
	uint64_t semaphore_addr; /* or 0 */
	struct result_type result;
	size_t value_count;
	struct value_source values[];
};

/* Why the trace itself watches a point. All but the first need the values of `enum call_value`. */
enum role {
	ROLE_PROGRAM_ENTRY = 0x001,
	ROLE_ENTERS = 0x002,   /* a function whose return is wanted */
	ROLE_RETURNS = 0x004,  /* a return instruction of such a function */
	ROLE_LEAVES = 0x008,   /* from here on, the call may return from code that we do not know */
	ROLE_RETURNED = 0x010, /* the return address of such a call */
	ROLE_SETJMP = 0x020,
	ROLE_AFTER_SETJMP = 0x040,
	ROLE_LONGJMP = 0x080,
	ROLE_UNWINDER = 0x100, /* _Unwind_SetIP(), whose argument is an exception's landing pad */
	ROLE_LANDING_PAD = 0x200
};

/* The roles that a point is given while a thread is on its way there. */
#define AWAITED_ROLES (ROLE_RETURNED | ROLE_AFTER_SETJMP | ROLE_LANDING_PAD)

enum call_value {
	CALL_SP,
	CALL_RETURN_ADDR, /* these two hold at a function's entry and at its exits */
	CALL_RETURN_SP,
	CALL_RESULT,
	CALL_POPPED, /* what a return has just taken off the stack */
	CALL_SECOND_ARGUMENT,
	CALL_VALUES
};

struct point {
	uint64_t addr;
	uint64_t file_offset;
	struct probed_module *owner;
	struct point *next;

	struct action *actions;
	unsigned roles;
	uint8_t call_fetches[CALL_VALUES];
	const struct plan *plan; /* or NULL while nothing is wanted here */

	/* arming.c */
	const struct plan *armed; /* the plan that the engine has, or NULL */
	uint64_t armed_at;
	bool has_breakpoint;
	bool has_uprobe; /* never both, as the kernel would not pass the trap on */
	bool uprobe_refused;
	bool has_parents_uprobe; /* in the memory of a vfork */
	uint8_t uprobe_tag;	 /* of the last uprobe that was placed here */
	uint8_t live_tag; /* of the last that has fired; older ones only repeat its records */
	unsigned recent_hits;
};

struct probed_module {
	struct module *module; /* held */
	struct probed_module *next;
	struct point *points;
	VECTOR(struct uprobe_group *) groups;
	bool unarmed;	       /* some point's plan has yet to reach an engine */
	bool listed;	       /* seen in the current walk of the objects */
	bool searched;	       /* the requests have been resolved in it */
	bool deferred;	       /* except for those that name one object */
	bool is_early;	       /* and those that need all libraries */
	bool jumps_watched;    /* setjmp(), longjmp() and the like are points */
	bool names_incomplete; /* a warning is due */
	bool loss_reported;
};

struct points {
	void *by_addr;
	struct probed_module *modules;
};

/* Forgets everything, once an exec, the end or a detach has removed the breakpoints. */
void points_clear(struct trace_process *process);

/* Forgets the modules that are no longer loaded, and adds the new ones. */
int points_update_modules(struct trace_process *process, const struct layout *layout);

/* Gives a new child the points of its parent, as they were at `fork_time`. */
int points_inherit(struct trace_process *child, const struct trace_process *parent,
		   uint64_t fork_time);

/* Finds a module's record, or adds one. */
int points_module(struct trace_process *process, struct module *module,
		  struct probed_module **probed);

struct point *points_find(const struct trace_process *process, uint64_t addr);

/* Finds or adds a point. Gives -ENOENT, and no message, for code that comes from no object. */
int points_at(struct trace_process *process, uint64_t addr, struct point **point);

/* What follows changes a point's plan, and takes effect at the next arm_points(). */

/* Does nothing if the point has an action for that probe. `action` has no values yet. */
int point_add_action(struct trace_process *process, struct point *point,
		     const struct action *action, const struct arguments *arguments);

/* Gives back the arguments with which an action was added. */
void point_action_arguments(const struct point *point, const struct action *action,
			    struct arguments *arguments);

/* `plan_flags` are PLAN_* that it needs beyond those of the role. */
int point_add_role(struct trace_process *process, struct point *point, enum role role,
		   uint32_t plan_flags);

/* Removes the actions of the probes that are withdrawn. */
void points_drop_withdrawn(struct trace_process *process);

#endif
