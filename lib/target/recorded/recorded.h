/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A process that is known only by its events, as of some moment. It has mappings and threads, but
 * no memory. All processes of a recording share one history.
 *
 *   history.h      the changes in order of time, and the states of each task that follow from them
 *   map_tree.h     the mappings of one state, which shares most of them with others
 *   files.h        the mapped files, which are opened while they are still there
 *   changes.h      making changes of a client's structures, or of a live process
 *   perf_record.h  reading those structures from the kernel's records
 *   perf_map.h     the perf map of a process that may have gone
 *
 * One thread at a time may use a history and its targets.
 */
#ifndef TARGET_RECORDED_RECORDED_H
#define TARGET_RECORDED_RECORDED_H

#include "target/recorded/changes.h"
#include "target/recorded/perf_record.h"
#include "target/target.h"

/* `history` must outlast it. It shows nothing until it has been moved. */
int recorded_target_create(struct history *history, pid_t pid, struct target **target);

/* Makes it show `state`, as history_process_at() gave that for `time`. */
void recorded_target_move(struct target *target, const struct task_state *state, uint64_t time);

/* Makes it show no mappings, if those that it shows are forgotten. */
void recorded_target_drop_forgotten(struct target *target);

#endif
