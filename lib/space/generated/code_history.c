/* SPDX-License-Identifier: BSD-2-Clause */
#include "space/generated/code_history.h"

#include <search.h>
#include <string.h>

#include "base/error.h"

#define MAX_FUNCTIONS (16 * MIB)
#define MAX_NAMES     GIB

void code_history_clear(struct code_history *history)
{
	free(history->functions.items);
	tdestroy(history->surface, free);
	free(history->buried.items);
	arena_deinit(&history->names);
	*history = (struct code_history){ 0 };
}

/* Pieces that overlap count as equal. */
static int compare_pieces(const void *left, const void *right)
{
	const struct piece *a = left;
	const struct piece *b = right;
	return (a->start >= b->end) - (a->end <= b->start);
}

static struct piece *surface_piece_in(const struct code_history *history, const struct piece *range)
{
	struct piece **node = tfind(range, &history->surface, compare_pieces);
	return node != NULL ? *node : NULL;
}

static int add_to_surface(struct code_history *history, struct piece piece)
{
	if (piece.start >= piece.end)
		return 0;
	struct piece *copy = malloc(sizeof(*copy));
	if (copy != NULL) {
		*copy = piece;
		if (tsearch(copy, &history->surface, compare_pieces) != NULL)
			return 0;
	}
	free(copy);
	return fail_memory();
}

/* Moves the part of `found` that `top` covers from the surface to the buried pieces. */
static int bury(struct code_history *history, struct piece *found, const struct piece *top)
{
	struct piece old = *found;
	tdelete(found, &history->surface, compare_pieces);
	free(found);

	int error = add_to_surface(history, (struct piece){ old.start, top->start, old.function });
	if (error == 0)
		error = add_to_surface(history, (struct piece){ top->end, old.end, old.function });
	if (error == 0)
		error = VECTOR_PUSH(&history->buried,
				    (struct piece){ MAX(old.start, top->start),
						    MIN(old.end, top->end), old.function });
	return error;
}

static void note_overwriting(struct code_history *history, struct generated_function *function)
{
	struct piece *buried = history->buried.items + function->first_buried;
	vector_sort(buried, function->buried_count, sizeof(*buried), compare_pieces);

	/* If the times contradict the order, they do not say when the change came. */
	for (size_t i = 0; i < function->buried_count; i++) {
		if (history->functions.items[buried[i].function].made.earliest >=
		    function->made.latest)
			function->made.latest = TIME_PRESENT;
	}
	for (size_t i = 0; i < function->buried_count; i++) {
		struct generated_function *old = &history->functions.items[buried[i].function];
		old->gone_by = MIN(old->gone_by, function->made.latest);
	}
}

int code_history_add(struct code_history *history, const struct generated_function *function,
		     size_t length)
{
	if (history->functions.count == MAX_FUNCTIONS || history->names.size > MAX_NAMES)
		return -EFBIG;

	struct generated_function added = *function;
	added.name = arena_copy(&history->names, function->name, length);
	added.first_buried = (uint32_t)history->buried.count;
	added.gone_by = UINT64_MAX;
	int error = added.name != NULL ? 0 : fail_memory();

	struct piece top = { added.start, added.start + added.size,
			     (uint32_t)history->functions.count };
	for (struct piece *found; error == 0 && (found = surface_piece_in(history, &top)) != NULL;)
		error = bury(history, found, &top);
	if (error == 0)
		error = add_to_surface(history, top);
	if (error < 0)
		return error;

	added.buried_count = (uint32_t)history->buried.count - added.first_buried;
	if (added.buried_count > 0)
		note_overwriting(history, &added);
	return VECTOR_PUSH(&history->functions, added);
}

static const struct piece *piece_below(const struct code_history *history,
				       const struct generated_function *function,
				       const struct piece *byte)
{
	if (function->buried_count == 0)
		return NULL;
	return bsearch(byte, history->buried.items + function->first_buried, function->buried_count,
		       sizeof(*byte), compare_pieces);
}

static bool are_alike(const struct generated_function *a, const struct generated_function *b)
{
	return a->start == b->start && a->size == b->size && strcmp(a->name, b->name) == 0;
}

static bool is_surely_by(uint64_t event, uint64_t time)
{
	return time != PROC_UNKNOWN && event <= time;
}

/* Digs down to a function that surely was there by `time`. All that may have been must agree. */
const struct generated_function *code_history_at(const struct code_history *history, uint64_t addr,
						 uint64_t time)
{
	const struct piece byte = { addr, addr + 1, 0 };
	const struct piece *piece = addr < UINT64_MAX ? surface_piece_in(history, &byte) : NULL;
	const struct generated_function *found = NULL;
	while (piece != NULL) {
		const struct generated_function *next = &history->functions.items[piece->function];
		if (next->made.earliest <= time) {
			if (found != NULL && !are_alike(found, next))
				return NULL;
			found = found ?: next;
		}
		piece = is_surely_by(next->made.latest, time) ? NULL
							      : piece_below(history, next, &byte);
	}
	bool is_named = found != NULL && found->name[0] != '\0';
	return is_named && !is_surely_by(found->gone_by, time) ? found : NULL;
}
