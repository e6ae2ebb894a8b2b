/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Traps that the program has copied along with its code, as JITs and hooking libraries do. Nothing
 * tells us of a copy, so its trap is recognized by the code around it: when a thread hits it
 * (copies.c), and by a search before we let a process go (copy_search.c). The breakpoint whose trap
 * was copied is the "original".
 */
#ifndef CONTROL_CONTROLLER_COPIES_H
#define CONTROL_CONTROLLER_COPIES_H

#include "control/controller/controller.h"

/* How much the code around a trap is like that around an original. */
struct similarity {
	unsigned score;	     /* bytes that agree, next to the trap and other than filler */
	bool matches_hit;    /* enough for a trap that a thread has hit */
	bool complete;	     /* on each side they reach the end of the sample or the code */
	bool matches_search; /* enough in a search, where the unit may be no trap at all */
	bool trampoline;     /* only the first instructions agree, and padding comes before */
};

struct match {
	const struct breakpoint *original; /* or NULL */
	unsigned score;
	bool ambiguous;	       /* another breakpoint matches equally well */
	bool original_unknown; /* such a one replaced other code */
};

/* Whether a record is of a trap that can have been copied. */
static inline bool is_original(const struct breakpoint *slot)
{
	return slot->had_trap && !slot->copied && slot->code.first != TRAP_INSTRUCTION;
}

/* Whether a breakpoint is at a return, so that a copy need not have the code after it. */
static inline bool ends_function(const struct breakpoint *slot)
{
	return slot->code.first == RETURN_INSTRUCTION || slot->code.after[0] == RETURN_INSTRUCTION;
}

static inline bool maps_file_privately(const struct map_entry *mapping)
{
	return mapping->inode != 0 && !mapping->shared && !mapping->writable;
}

/*
 * Whether the page of `addr` has traps that we wrote. That explains why a page of a file is dirty,
 * without any copy.
 */
bool copy_page_has_originals(const struct traced_process *p, uint64_t addr);

/* Returns the address at which the client knows an original, which may itself be a duplicate. */
uint64_t copy_origin(const struct breakpoint *slot);

struct similarity copy_compare(const struct traced_process *p, const struct breakpoint *breakpoint,
			       const struct code_sample *found);

/* Makes `original` the best match, if it is similar enough and better than the best so far. */
void copy_consider(struct match *best, const struct breakpoint *original,
		   struct similarity similarity);

/* Gives the breakpoint at `addr` if its code has been replaced by a copy of itself, or NULL. */
const struct breakpoint *copy_in_place(const struct traced_process *p, uint64_t addr,
				       const struct code_sample *found);

/*
 * Replaces a copied trap by the original's code. A failure is reported, except for -EAGAIN, which
 * means to try again with a held task. If the match does not tell which code belongs there, the
 * trap stays: wrong code would do more harm.
 */
int copy_remove_trap(struct traced_process *p, struct tracee tracee,
		     const struct map_entry *mapping, uint64_t addr, struct match match);

/* Returns the address through which shared code can be written, or `addr` if there is no other. */
uint64_t copy_writable_addr(pid_t tid, const struct map_entry *code, uint64_t addr);

#endif
