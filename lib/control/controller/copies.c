/* SPDX-License-Identifier: BSD-2-Clause */
#include "control/controller/copies.h"

#include <fcntl.h>

/* The least score for a trap that a thread has hit, as at the start of a trampoline. */
#define ENOUGH_AFTER 4

/* The least score before a trap that a thread has hit at the end of a function. */
#define ENOUGH_BEFORE 3

/* The least scores in a search, where no thread has shown that the unit is a trap. */
#define SURE_AFTER  6
#define SURE_BEFORE 7

/* Other traps nearby may have come or gone between the sample and the copy. */
static bool agree(const struct traced_process *p, uint64_t origin, code_unit a, code_unit b)
{
	return a == b || ((a == TRAP_INSTRUCTION || b == TRAP_INSTRUCTION) &&
			  breakpoint_find(p, origin) != NULL);
}

static bool is_filler(code_unit unit)
{
	return unit == 0 || unit == TRAP_INSTRUCTION;
}

/* A score counts bytes. Filler agrees by chance too often to count. */
static unsigned score_of(code_unit known, code_unit found)
{
	return is_filler(known) || is_filler(found) ? 0 : (unsigned)TRAP_SIZE;
}

struct agreement {
	unsigned score;
	size_t length;
	bool complete;
	bool past_return; /* before the trap, it reaches into another function */
};

static struct agreement compare_after(const struct traced_process *p,
				      const struct breakpoint *breakpoint,
				      const struct code_sample *found)
{
	const code_unit *known = breakpoint->code.after;
	struct agreement after = { 0 };
	for (size_t i = 0; i < UNITS_AFTER && agree(p, breakpoint->addr + (1 + i) * TRAP_SIZE,
						    known[i], found->after[i]);
	     i++) {
		after.score += score_of(known[i], found->after[i]);
		after.length++;
		after.complete |= i > 0 && known[i] == RETURN_INSTRUCTION;
	}
	return after;
}

/* A copy may start anywhere, so it is complete if filler or a return comes before it. */
static struct agreement compare_before(const struct traced_process *p,
				       const struct breakpoint *breakpoint,
				       const struct code_sample *found)
{
	const code_unit *known = breakpoint->code.before;
	struct agreement before = { .complete = true };
	for (size_t i = UNITS_BEFORE; i-- > 0;) {
		if (!agree(p, breakpoint->addr - BYTES_BEFORE + i * TRAP_SIZE, known[i],
			   found->before[i])) {
			before.complete = is_filler(found->before[i]) ||
					  found->before[i] == RETURN_INSTRUCTION;
			break;
		}
		before.score += score_of(known[i], found->before[i]);
		before.past_return |= known[i] == RETURN_INSTRUCTION;
	}
	return before;
}

/* No operand is long enough to pass for this much filler. */
static bool follows_padding(const struct code_sample *found)
{
	for (size_t i = 0; i < UNITS_BEFORE; i++)
		if (!is_filler(found->before[i]))
			return false;
	return true;
}

/* Functions share their padding and epilogues, so what precedes a trap counts only at a return. */
struct similarity copy_compare(const struct traced_process *p, const struct breakpoint *breakpoint,
			       const struct code_sample *found)
{
	struct agreement after = compare_after(p, breakpoint, found);
	struct agreement before = compare_before(p, breakpoint, found);
	bool at_end = breakpoint->code.first == RETURN_INSTRUCTION ||
		      (after.length > 0 && ends_function(breakpoint));
	struct similarity similarity = {
		.score = after.score + before.score,
		.complete = before.complete && (after.complete || after.length == UNITS_AFTER),
	};
	bool in_block = after.length == UNITS_AFTER && similarity.score >= ENOUGH_AFTER;
	similarity.matches_hit =
		at_end ? before.complete && (before.score >= ENOUGH_BEFORE || in_block)
		       : after.complete || after.score >= ENOUGH_AFTER;
	similarity.trampoline = !at_end && after.score >= SURE_AFTER && follows_padding(found);
	bool is_end =
		at_end && before.complete && before.score >= SURE_BEFORE && !before.past_return;
	bool is_all = similarity.complete && after.score > 0 &&
		      !trap_may_end_constant(found->before, UNITS_BEFORE);
	similarity.matches_search = is_all || is_end;
	return similarity;
}

/* A program may reuse the memory of one copy for another, so all the code after it must agree. */
bool copy_is_intact(const struct traced_process *p, const struct breakpoint *breakpoint)
{
	struct code_sample found;
	if (tracee_sample(tracee_of(p), breakpoint->addr, &found) < 0)
		return false;
	struct agreement after = compare_after(p, breakpoint, &found);
	return after.complete || after.length == UNITS_AFTER ||
	       (!breakpoint->copied && copy_compare(p, breakpoint, &found).matches_hit);
}

uint64_t copy_origin(const struct breakpoint *slot)
{
	return slot->origin != 0 && (slot->owners & OWNER_CLIENT) == 0 ? slot->origin : slot->addr;
}

void copy_consider(struct match *best, const struct breakpoint *original,
		   struct similarity similarity)
{
	if (!similarity.matches_hit || similarity.score < best->score)
		return;
	if (best->original == NULL || similarity.score > best->score) {
		*best = (struct match){ .original = original, .score = similarity.score };
		return;
	}
	best->ambiguous |= copy_origin(original) != copy_origin(best->original);
	best->original_unknown |= original->code.first != best->original->code.first;
}

const struct breakpoint *copy_in_place(const struct traced_process *p, uint64_t addr,
				       const struct code_sample *found)
{
	const struct breakpoint *here = breakpoint_find(p, addr);
	if (here == NULL || !is_original(here))
		return NULL;
	struct similarity similarity = copy_compare(p, here, found);
	return similarity.matches_hit || similarity.complete ? here : NULL;
}

static struct match match_any(const struct traced_process *p, const struct code_sample *found,
			      bool only_vanished)
{
	struct match best = { 0 };
	FOR_EACH_BREAKPOINT(slot, &p->vm->breakpoints)
		if (is_original(slot) && (slot->vanished || !only_vanished))
			copy_consider(&best, slot, copy_compare(p, slot, found));
	return best;
}

/* A JIT may run its code through one shared mapping, and write it through another. */
uint64_t copy_writable_addr(pid_t tid, const struct map_entry *code, uint64_t addr)
{
	uint64_t file_offset = code->file_offset + (addr - code->start);
	uint64_t found = addr;
	struct maps_file maps;
	struct map_entry entry;
	for (maps_file_open(&maps, tid); maps_file_next(&maps, &entry);)
		if (entry.shared && entry.writable && map_entries_share_file(&entry, code) &&
		    file_offset - entry.file_offset < entry.end - entry.start)
			found = entry.start + (file_offset - entry.file_offset);
	return found;
}

int copy_remove_trap(struct traced_process *p, struct tracee tracee,
		     const struct map_entry *mapping, uint64_t addr, struct match match)
{
	uint64_t through = mapping->shared ? copy_writable_addr(tracee.tid, mapping, addr) : addr;
	int error = match.original_unknown
			    ? -EINVAL
			    : tracee_poke(tracee, through, match.original->code.first);
	if (error < 0 && error != -ESRCH && error != -EAGAIN)
		report_failure(p, FAILURE_TRAP_LEFT, addr);
	return error;
}

bool copy_page_has_originals(const struct traced_process *p, uint64_t addr)
{
	uint64_t page = align_down(addr, p->controller->page_size);
	for (uint64_t at = page; at < page + p->controller->page_size; at += TRAP_SIZE) {
		const struct breakpoint *slot = breakpoint_find(p, at);
		if (slot != NULL && is_original(slot) && !slot->vanished)
			return true;
	}
	return false;
}

/*
 * Whether the code at `addr` is as its file has it, but for our own traps. An unknown trap there is
 * the program's own, or one of ours whose mapping was moved.
 */
static bool is_file_code(const struct traced_process *p, pid_t tid, const struct map_entry *mapping,
			 uint64_t addr)
{
	if (!maps_file_privately(mapping))
		return false;
	uint64_t page = 0;
	int pagemap = proc_file_open(tid, "pagemap", O_RDONLY);
	pagemap_read(pagemap, addr / p->controller->page_size, &page, 1);
	SYS(close, pagemap);
	return !page_is_written(page) || copy_page_has_originals(p, addr);
}

/* A program may move its code with mremap(), and its traps with it. */
static void note_vanished(struct traced_process *p, struct tracee tracee)
{
	FOR_EACH_BREAKPOINT(slot, &p->vm->breakpoints)
		if (breakpoint_has_trap(slot) || slot->guarded)
			slot->vanished |= tracee_peek(tracee, slot->addr) == -EFAULT;
}

static bool make_duplicate(struct traced_process *p, uint64_t addr, uint64_t origin, code_unit unit)
{
	struct site site = { .checked = true, .original_known = true, .original = unit };
	if (breakpoint_set(p, addr, OWNER_DUPLICATE, site) < 0) {
		report_failure(p, FAILURE_TRAP_LEFT, addr);
		return false;
	}
	struct breakpoint *duplicate = breakpoint_find(p, addr);
	duplicate->origin = origin;
	duplicate->copied = origin != addr;
	return true;
}

/* The copy becomes a duplicate, so that its hits count. If it cannot, its trap is removed. */
bool copies_take_trap(struct traced_process *p, pid_t tid, uint64_t addr)
{
	struct tracee tracee = { p->memory_fd, tid, true };
	struct code_sample found;
	struct map_entry mapping;
	if (!p->vm->breakpoints.any_had_trap || tracee_sample(tracee, addr, &found) < 0 ||
	    found.first != TRAP_INSTRUCTION)
		return false;
	struct match match = { .original = copy_in_place(p, addr, &found) };
	if (match.original == NULL)
		match = match_any(p, &found, false);
	if (match.original == NULL || !maps_file_find(tid, addr, &mapping))
		return false;
	if (match.original->addr != addr && is_file_code(p, tid, &mapping, addr)) {
		note_vanished(p, tracee);
		match = match_any(p, &found, true);
	}
	if (match.original == NULL)
		return false;

	uint64_t origin = copy_origin(match.original);
	bool wanted =
		breakpoint_is_wanted(breakpoint_find(p, origin)) && breakpoint_owners(p, addr) == 0;
	bool can_duplicate = wanted && !match.ambiguous && !match.original_unknown;
	if (can_duplicate && !mapping.shared)
		return make_duplicate(p, addr, origin, match.original->code.first);

	/*
	 * Other processes may run shared code, so a trap stays there only if it cannot be removed.
	 */
	if (copy_remove_trap(p, tracee, &mapping, addr, match) < 0)
		return can_duplicate && make_duplicate(p, addr, origin, match.original->code.first);
	if (wanted)
		report_failure(p, FAILURE_NOT_DUPLICATED, origin);
	breakpoint_note_removed_copy(p, addr);
	return true;
}
