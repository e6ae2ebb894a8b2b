/* SPDX-License-Identifier: BSD-2-Clause */
#include "control/controller_copies.h"

/* The score of the shortest copy, such as the start of a function in a trampoline. */
#define ENOUGH_IN_CODE 4

/* Other traps nearby may have come or gone between the sample and the copy. */
static bool agree(const struct controller *c, uint64_t origin, unsigned char a, unsigned char b)
{
	return a == b || ((a == TRAP_BYTE || b == TRAP_BYTE) && breakpoint_find(c, origin) != NULL);
}

static bool is_filler(unsigned char byte)
{
	return byte == 0 || byte == TRAP_BYTE;
}

struct likeness copy_compare(const struct controller *c, const struct breakpoint *breakpoint,
			     const struct code_sample *found)
{
	const struct code_sample *known = &breakpoint->code;
	struct likeness likeness = { 0 };
	size_t i = 0;
	for (;
	     i < CODE_AFTER && agree(c, breakpoint->addr + 1 + i, known->after[i], found->after[i]);
	     i++) {
		likeness.score += !is_filler(known->after[i]) && !is_filler(found->after[i]);
		likeness.reaches_return |= i > 0 && known->after[i] == RETURN_BYTE;
	}
	likeness.whole = i == CODE_AFTER || likeness.reaches_return;

	for (i = CODE_BEFORE; i-- > 0;) {
		unsigned char byte = found->before[i];
		if (!agree(c, breakpoint->addr - CODE_BEFORE + i, known->before[i], byte)) {
			likeness.whole &= is_filler(byte);
			break;
		}
		likeness.score += !is_filler(known->before[i]) && !is_filler(byte);
	}
	return likeness;
}

static bool is_alike(struct likeness likeness)
{
	return likeness.score >= ENOUGH_IN_CODE || likeness.reaches_return;
}

bool copy_is_intact(const struct controller *c, const struct breakpoint *breakpoint)
{
	struct code_sample found;
	if (tracee_sample(tracee_of(c), breakpoint->addr, &found) < 0)
		return false;
	unsigned all = copy_compare(c, breakpoint, &breakpoint->code).score;
	struct likeness likeness = copy_compare(c, breakpoint, &found);
	return is_alike(likeness) || likeness.score == all;
}

static uint64_t origin_of(const struct breakpoint *slot)
{
	return slot->origin != 0 && (slot->owners & OWNER_CLIENT) == 0 ? slot->origin : slot->addr;
}

void copy_consider(struct match *best, const struct breakpoint *original, struct likeness likeness)
{
	if (!is_alike(likeness) || likeness.score < best->score)
		return;
	if (best->original == NULL || likeness.score > best->score)
		*best = (struct match){ .original = original, .score = likeness.score };
	else
		best->ambiguous |= origin_of(original) != origin_of(best->original);
}

const struct breakpoint *copy_in_place(const struct controller *c, uint64_t addr,
				       const struct code_sample *found)
{
	const struct breakpoint *here = breakpoint_find(c, addr);
	return here != NULL && is_original(here) && is_alike(copy_compare(c, here, found)) ? here
											   : NULL;
}

static struct match match_any(const struct controller *c, const struct code_sample *found,
			      bool only_vanished)
{
	struct match best = { 0 };
	FOR_EACH_BREAKPOINT(slot, &c->breakpoints)
		if (is_original(slot) && (slot->vanished || !only_vanished))
			copy_consider(&best, slot, copy_compare(c, slot, found));
	return best;
}

/* A JIT may run its code through one shared mapping, and write it through another. */
static uint64_t writable_addr(pid_t tid, const struct map_entry *code, uint64_t addr)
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

int copy_remove_trap(struct controller *c, struct tracee tracee, const struct map_entry *mapping,
		     uint64_t addr, unsigned char byte)
{
	uint64_t through = mapping->shared ? writable_addr(tracee.tid, mapping, addr) : addr;
	int error = tracee_poke(tracee, through, byte);
	if (error < 0 && error != -ESRCH && error != -EAGAIN)
		report_failure(c, FAILURE_TRAP_LEFT, addr);
	return error;
}

/* A program may move its code with mremap(), and its traps with it. */
static void note_vanished(struct controller *c, struct tracee tracee)
{
	FOR_EACH_BREAKPOINT(slot, &c->breakpoints)
		if (breakpoint_has_trap(slot) || slot->guarded)
			slot->vanished |= tracee_peek(tracee, slot->addr) == -EFAULT;
}

/* The copy becomes a mirror, so its hits count. If it cannot, its trap goes. */
bool copies_take_trap(struct controller *c, pid_t tid, uint64_t addr)
{
	struct tracee tracee = { c->memory_fd, tid, true };
	struct code_sample found;
	struct map_entry mapping;
	if (!c->breakpoints.any_planted || tracee_sample(tracee, addr, &found) < 0 ||
	    found.first != TRAP_BYTE)
		return false;
	struct match match = { .original = copy_in_place(c, addr, &found) };
	if (match.original == NULL)
		match = match_any(c, &found, false);
	if (match.original == NULL || !maps_file_find(tid, addr, &mapping))
		return false;
	if (is_file_text(&mapping) && match.original->addr != addr) {
		note_vanished(c, tracee);
		match = match_any(c, &found, true);
	}
	if (match.original == NULL)
		return false;

	uint64_t origin = origin_of(match.original);
	struct site site = { .checked = true,
			     .byte_known = true,
			     .byte = match.original->code.first };
	const struct breakpoint *source = breakpoint_find(c, origin);
	bool wanted = source->guarded || (source->owners & OWNER_CLIENT) != 0;
	if (!wanted || match.ambiguous || mapping.shared || breakpoint_owners(c, addr) != 0 ||
	    breakpoint_set(c, addr, OWNER_MIRROR, site) < 0) {
		if (wanted && origin != addr && breakpoint_owners(c, addr) == 0)
			report_failure(c, FAILURE_NOT_MIRRORED, origin);
		return copy_remove_trap(c, tracee, &mapping, addr, site.byte) == 0;
	}
	struct breakpoint *mirror = breakpoint_find(c, addr);
	mirror->origin = origin;
	mirror->copied = origin != addr;
	return true;
}
