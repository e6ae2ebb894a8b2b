/* SPDX-License-Identifier: BSD-2-Clause */
#include "code/cold_parts.h"

#include <string.h>

#include "base/error.h"
#include "code/callers.h"
#include "code/frame_state.h"
#include "elf/section_cache.h"
#include "object/clone_suffix.h"
#include "object/function_extents.h"
#include "object/plt.h"

/* Compilers align functions to this, unless they optimize for size. They align no cold part. */
#define FUNCTION_ALIGNMENT 16

/* The most padding that lies between two functions. */
#define MAX_PADDING 64

/* Each of these searches may read all of the object's code. */
#define MAX_CALLER_SEARCHES 32

#define MAX_COMMENT_SIZE 1024

enum approach {
	BY_JUMP,
	BY_BRANCH,
	BY_TABLE,
	BY_UNCERTAIN_ENTRY /* it may not be approached at all */
};

/* The judge functions return one of these, or a negative errno. */
enum verdict {
	NOT_A_PART,
	IS_A_PART,
	MAY_BE_A_PART
};

struct part_search {
	struct function *function;
	const struct listing *listing;
	struct object_file *object;

	/*
	 * gcc writes a cold part's FDE right after that of its function, and linkers other than
	 * mold keep that order. `likely_vaddr` is where the next FDE starts, unless that looks like
	 * just the next function.
	 */
	uint64_t likely_vaddr;
	bool order_is_kept;

	VECTOR(uint64_t) called; /* unnamed code that has turned out to have other callers */
	unsigned caller_searches;

	uint64_t found_vaddr; /* the start of a new part */
};

static int has_vaddr(void *vaddr, const struct symbol *symbol)
{
	return symbol->elf.st_value == *(const uint64_t *)vaddr;
}

static int is_named(struct object_file *object, const char *name, uint64_t vaddr)
{
	int result = object_each_named(object, name, has_vaddr, &vaddr);
	return result == -ENOENT ? 0 : result;
}

int cold_parts_named_at(const struct listing *listing, uint64_t vaddr)
{
	struct object_file *object = listing->module->object;
	struct symbol entry;
	int error = object_symbol_at(object, listing_entry(listing), &entry);
	if (error < 0)
		return error == -ENOENT ? 0 : error;

	AUTO_FREE char *name = malloc(strlen(entry.name) + sizeof(".cold"));
	if (name == NULL)
		return fail_memory();
	stpcpy(stpcpy(name, entry.name), ".cold");
	return is_named(object, name, vaddr);
}

/* The function may have several names, or have been renamed after its part was named. */
static int judge_named(const struct part_search *search, const struct symbol *symbol)
{
	enum suffix_kind suffix;
	int error = suffix_kind_in(search->object, symbol->name, &suffix);
	if (error < 0 || suffix != SUFFIX_COLD)
		return error < 0 ? error : NOT_A_PART;

	AUTO_FREE char *owner =
		strndup(symbol->name, (size_t)(strstr(symbol->name, ".cold") - symbol->name));
	return owner != NULL ? is_named(search->object, owner, listing_entry(search->listing))
			     : fail_memory();
}

static bool may_leave(const struct listing *listing)
{
	VECTOR_FOR(instruction, &listing->instructions)
		if (listing_may_leave(listing, instruction))
			return true;
	return false;
}

static int is_called(struct part_search *search, const struct listing *other)
{
	VECTOR_FOR(vaddr, &search->called)
		if (*vaddr == listing_entry(other))
			return 1;
	if (++search->caller_searches > MAX_CALLER_SEARCHES)
		return 0;
	int result = has_other_caller(other, search->listing);
	if (result <= 0)
		return result;
	result = VECTOR_PUSH(&search->called, listing_entry(other));
	return result < 0 ? result : 1;
}

/* gcc gives a function one cold part at most. Without a section of its own, that comes next. */
static bool has_place_of_part(const struct part_search *search, uint64_t start_vaddr)
{
	const struct listing *listing = search->listing;
	return listing->parts.count == 1 &&
	       (!search->order_is_kept || start_vaddr == search->likely_vaddr ||
		start_vaddr == listing->parts.items[0].end_vaddr);
}

/*
 * For code that is entered as a tail call would enter it, and never comes back. gcc makes no
 * conditional tail call, but clang and assembly do. Most linkers put cold parts first.
 */
static int judge_by_place(struct part_search *search, const struct listing *other,
			  enum approach approach)
{
	uint64_t start_vaddr = listing_entry(other);
	bool is_aligned = start_vaddr % FUNCTION_ALIGNMENT == 0;
	if (!has_place_of_part(search, start_vaddr) && (approach != BY_BRANCH || is_aligned))
		return NOT_A_PART;
	int called = is_called(search, other);
	if (called != 0)
		return called < 0 ? called : NOT_A_PART;

	bool looks_cold = start_vaddr == search->likely_vaddr &&
			  (!is_aligned || start_vaddr < listing_entry(search->listing));
	return approach == BY_BRANCH && looks_cold ? IS_A_PART : MAY_BE_A_PART;
}

static int judge_unnamed(struct part_search *search, uint64_t start_vaddr, uint64_t vaddr,
			 enum approach approach)
{
	bool is_likely = start_vaddr == search->likely_vaddr;
	if (approach == BY_UNCERTAIN_ENTRY && !is_likely)
		return NOT_A_PART;

	const struct listing *listing = search->listing;
	CLEANUP(listing_deinit) struct listing other;
	int error = listing_init(&other, listing->target, listing->module, start_vaddr);
	int state = error < 0 ? error : frame_state_at(search->object, vaddr);
	if (state < 0)
		return state == -ENOEXEC ? MAY_BE_A_PART : state;

	/* Only a part of a function jumps into the middle of it. */
	if (listing_jumps_into(&other, listing))
		return IS_A_PART;
	if (approach == BY_UNCERTAIN_ENTRY)
		return vaddr == start_vaddr ? IS_A_PART : NOT_A_PART;

	bool is_no_call = state == FRAME_STATE_IN_PLACE || approach == BY_TABLE;
	if (is_likely && (is_no_call || vaddr != start_vaddr))
		return approach != BY_TABLE || vaddr == start_vaddr ? IS_A_PART : MAY_BE_A_PART;

	/* It makes no difference who owns code that only ends the process, or throws. */
	if (is_no_call)
		return may_leave(&other) ? MAY_BE_A_PART : IS_A_PART;
	return judge_by_place(search, &other, approach);
}

static int judge(struct part_search *search, uint64_t vaddr, enum approach approach,
		 uint64_t *start_vaddr)
{
	struct symbol symbol;
	int error = object_symbol_at(search->object, vaddr, &symbol);
	if (error == 0) {
		*start_vaddr = symbol.elf.st_value;
		return symbol.elf.st_size > 0 ? judge_named(search, &symbol) : NOT_A_PART;
	}

	const struct plt_stub *stub;
	if (error == -ENOENT)
		error = plt_stub_at(search->object, vaddr, &stub);
	if (error != -ENOENT)
		return error < 0 ? error : NOT_A_PART;

	uint64_t size;
	error = frames_function_at(search->object, vaddr, start_vaddr, &size);
	if (error < 0)
		return error == -ENOENT ? NOT_A_PART : error;
	return judge_unnamed(search, *start_vaddr, vaddr, approach);
}

/* Returns 1, and sets `found_vaddr`, if `vaddr` lies in a new part. */
static int consider(struct part_search *search, uint64_t vaddr, enum approach approach)
{
	if (listing_part_at(search->listing, vaddr) != NULL)
		return 0;
	int verdict = judge(search, vaddr, approach, &search->found_vaddr);
	if (verdict == MAY_BE_A_PART)
		search->function->doubtful_vaddr = vaddr;
	if (verdict == IS_A_PART && listing_part_at(search->listing, search->found_vaddr) == NULL)
		return 1;
	return MIN(verdict, 0);
}

static int find_part(struct part_search *search)
{
	const struct labels *labels = &search->function->labels;
	int result = 0;
	search->function->doubtful_vaddr = 0;
	VECTOR_FOR(jump, &search->listing->instructions)
		if (result == 0 && instruction_jumps(jump))
			result = consider(search, jump->target,
					  jump->flow == FLOW_JUMP ? BY_JUMP : BY_BRANCH);
	for (size_t i = 0; result == 0 && i < labels->outside.count; i++)
		result = consider(search, labels->outside.items[i], BY_TABLE);
	for (size_t i = 0; result == 0 && i < labels->uncertain.count; i++)
		result = consider(search, labels->uncertain.items[i], BY_UNCERTAIN_ENTRY);
	return result;
}

/* Returns 1 if .comment names lld as the linker. Packagers often remove that section. */
static int is_linked_by_lld(const struct image *image)
{
	char text[MAX_COMMENT_SIZE];
	struct section_data comment;
	int error = section_data_find(image, ".comment", &comment);
	if (error == 0 && (comment.size == 0 || comment.size > sizeof(text)))
		return 0;
	if (error == 0)
		error = section_data_read(&comment, text);
	if (error < 0)
		return error_is_shortage(error) ? error : 0;
	return memmem(text, comment.size, "LLD ", 4) != NULL &&
	       memmem(text, comment.size, "mold ", 5) == NULL;
}

/* Only the GNU linkers put unwind data after the code. */
static int order_is_kept(const struct cfi_match *match)
{
	const struct section_data *frames = &match->section->data;
	if (match->in_debug_frame || frames->vaddr > match->function.start_vaddr)
		return 1;
	return is_linked_by_lld(frames->image);
}

static int find_likely(struct part_search *search)
{
	struct cfi_match match;
	struct cfi_function next;
	int error = frames_match_at(search->object, listing_entry(search->listing), &match);
	if (error == 0)
		error = order_is_kept(&match);
	search->order_is_kept = error > 0;
	if (error >= 0)
		error = cfi_index_next(&match, &next);
	if (error != 0)
		return error == -ENOENT ? 0 : error;

	uint64_t gap = next.start_vaddr - search->listing->parts.items[0].end_vaddr;
	if (gap >= MAX_PADDING)
		search->likely_vaddr = next.start_vaddr;
	return 0;
}

int cold_parts_add(struct function *function)
{
	struct part_search search = { .function = function,
				      .listing = &function->listing,
				      .object = function->listing.module->object };
	int result = find_likely(&search);
	while (result == 0) {
		result = labels_find(&function->labels, &function->listing);
		if (result == 0)
			result = find_part(&search);
		if (result <= 0)
			break;
		result = listing_add(&function->listing, search.found_vaddr);
	}
	free(search.called.items);
	return result;
}
