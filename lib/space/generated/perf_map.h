/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A process's perf map: lines of text in /tmp/perf-PID.map, in its own root. They have no times.
 * Its owner locks.
 */
#ifndef SPACE_GENERATED_PERF_MAP_H
#define SPACE_GENERATED_PERF_MAP_H

#include "space/generated/code_history.h"
#include "space/generated/followed_file.h"
#include "space/module.h"
#include "target/target.h"

struct map_layer {
	struct object_file *object;
	uint64_t start; /* in the file; it runs to the next layer's start */
};

struct perf_map {
	struct target *target;
	struct module *module; /* stands for it; NULL until there was one */
	struct perf_map_search search;
	struct followed_file file;
	bool unlinked; /* its path no longer leads to it, so a new map may come */

	/* The lines, for a target that shows the present */
	VECTOR(struct map_layer) layers;

	/* For one that shows the past */
	struct code_history history;
	uint64_t checked_at; /* all lines from before this time have been read */
	bool is_final;	     /* it was read after the program had ended */
};

void perf_map_init(struct perf_map *map, struct target *target);
void perf_map_deinit(struct perf_map *map);

/* Forgets the file and its lines. */
void perf_map_forget(struct perf_map *map);

/* Forgets all lines so far, after an exec. */
void perf_map_skip_lines(struct perf_map *map);

/* These two give -ENOENT, with no message, if there is no map. The second reads its new lines. */
int perf_map_find(struct perf_map *map);
int perf_map_update(struct perf_map *map);

/* Gives -ENOENT, with no message, if no line names `addr`. The name lasts until the next update. */
int perf_map_function_at(const struct perf_map *map, uint64_t addr,
			 struct generated_function *function);

/* For the present: gives all lines that no later one has replaced, as an object to release. */
int perf_map_snapshot(struct perf_map *map, struct object_file **object);

#endif
