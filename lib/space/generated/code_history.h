/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Which generated function lay at an address at any time. A JIT reuses addresses, so functions are
 * added in the order in which they were made, and each buries what lay there before.
 *
 * Times are on CLOCK_MONOTONIC. All zeroes is an empty history. Its owner locks.
 */
#ifndef SPACE_GENERATED_CODE_HISTORY_H
#define SPACE_GENERATED_CODE_HISTORY_H

#include <libproc_ext.h>

#include "base/arena.h"
#include "base/vector.h"

/* Later than any real time, and not PROC_UNKNOWN. */
#define TIME_PRESENT (UINT64_MAX - 1)

/* What is known of the time when something happened. */
struct time_range {
	uint64_t earliest;
	uint64_t latest;
};

#define ANY_TIME ((struct time_range){ 0, TIME_PRESENT })

struct generated_function {
	uint64_t start;
	uint64_t size;
	const char *name; /* "" for memory that is only known to have changed */
	struct time_range made;
	uint32_t tag; /* the owner's */

	/* The history fills these. */
	uint32_t first_buried;
	uint32_t buried_count;
	uint64_t gone_by; /* when a part of it was overwritten, at the latest; or UINT64_MAX */
};

struct piece {
	uint64_t start;
	uint64_t end;
	uint32_t function;
};

struct code_history {
	VECTOR(struct generated_function) functions;
	void *surface;		     /* tsearch() tree of the pieces that nothing has buried */
	VECTOR(struct piece) buried; /* for each function in turn, in address order */
	struct arena names;
};

/* Leaves it empty. */
void code_history_clear(struct code_history *history);

/*
 * Copies `length` bytes of the name. The function must not be empty, nor wrap around. Fails with
 * -EFBIG beyond the limits. After a shortage, the history must be cleared.
 */
int code_history_add(struct code_history *history, const struct generated_function *function,
		     size_t length);

/*
 * Returns NULL if no function lay at `addr` at that time, or if there is no telling which. `time`
 * may be PROC_UNKNOWN. The result lasts until the next change.
 */
const struct generated_function *code_history_at(const struct code_history *history, uint64_t addr,
						 uint64_t time);

#endif
