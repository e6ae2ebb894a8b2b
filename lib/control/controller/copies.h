/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Traps that the program has copied along with its code. Nothing tells us of a copy, so a trap is
 * known by the bytes around it: when a thread meets it (controller_copies.c), and by a search when
 * we let a process go (controller_copy_search.c).
 */
#ifndef CONTROL_CONTROLLER_COPIES_H
#define CONTROL_CONTROLLER_COPIES_H

#include "control/controller/controller.h"

struct similarity {
	unsigned score;	 /* bytes that agree, next to the trap and other than filler */
	bool alike;	 /* they are enough to know a trap that a thread has met */
	bool whole;	 /* on each side they reach the end of the sample, or of the code */
	bool sure;	 /* they are enough to know it among bytes that may be no traps at all */
	bool trampoline; /* the start of the original stands alone here, unless this is padding */
};

struct match {
	const struct breakpoint *original; /* or NULL */
	unsigned score;
	bool ambiguous;	       /* another breakpoint's code is as much like it, */
	bool original_unknown; /* and starts with another byte */
};

/* Whether its trap can have been copied. */
static inline bool is_original(const struct breakpoint *slot)
{
	return slot->had_trap && !slot->copied && slot->code.first != TRAP_INSTRUCTION;
}

/* Whether what follows it is another function's, and need not be in a copy. */
static inline bool ends_function(const struct breakpoint *slot)
{
	return slot->code.first == RETURN_INSTRUCTION || slot->code.after[0] == RETURN_INSTRUCTION;
}

static inline bool maps_file_privately(const struct map_entry *mapping)
{
	return mapping->inode != 0 && !mapping->shared && !mapping->writable;
}

/* Whether it is our own traps, and so no copy, that a page of a file has been written for. */
bool copy_page_has_originals(const struct traced_process *p, uint64_t addr);

/* Gives the address at which the client knows an original, which may be a mirror. */
uint64_t copy_origin(const struct breakpoint *slot);

struct similarity copy_compare(const struct traced_process *p, const struct breakpoint *breakpoint,
			       const struct code_sample *found);

/* Makes `original` the best match, if it is alike enough and better than that. */
void copy_consider(struct match *best, const struct breakpoint *original,
		   struct similarity similarity);

/* Gives the breakpoint at `addr` if its code has been replaced by a copy of itself, or NULL. */
const struct breakpoint *copy_in_place(const struct traced_process *p, uint64_t addr,
				       const struct code_sample *found);

/*
 * Puts the original's byte back. A failure is reported, unless it is the -EAGAIN that a held task
 * would mend. A wrong byte would do more harm than the trap, so none is guessed.
 */
int copy_remove_trap(struct traced_process *p, struct tracee tracee,
		     const struct map_entry *mapping, uint64_t addr, struct match match);

/* Gives the address through which shared code can be written; `addr` itself if there is no other.
 */
uint64_t copy_writable_addr(pid_t tid, const struct map_entry *code, uint64_t addr);

#endif
