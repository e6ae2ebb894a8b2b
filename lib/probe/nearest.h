/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Collects the names most similar to a misspelt one, for "did you mean". The caller owns the state.
 */
#ifndef PROBE_NEAREST_H
#define PROBE_NEAREST_H

#include <stddef.h>
#include <stdint.h>

enum {
	NEAREST_COUNT = 3,
	NEAREST_NAME_SIZE = 200, /* longer names are neither compared nor suggested */
	NEAREST_HINT_SIZE = NEAREST_COUNT * (NEAREST_NAME_SIZE + 8) + 32
};

/* Set `wanted`, and the rest to zero. */
struct nearest {
	const char *wanted;
	size_t count;
	struct near_name {
		size_t distance;
		char text[NEAREST_NAME_SIZE];
	} names[NEAREST_COUNT];
};

/* Returns roughly how many edits turn `name` into the wanted name, or NOT_NEAR. */
#define NOT_NEAR SIZE_MAX
size_t nearest_distance(const struct nearest *nearest, const char *name);

/* Suggests `shown` if `name` is among the nearest so far. */
void nearest_offer(struct nearest *nearest, const char *name, const char *shown);

/* Keeps `shown` as if it were `distance` edits away. */
void nearest_keep(struct nearest *nearest, size_t distance, const char *shown);

/* Writes "; did you mean a, b or c?", or "". Returns `hint`. */
const char *nearest_hint(const struct nearest *nearest, char hint[NEAREST_HINT_SIZE]);

#endif
