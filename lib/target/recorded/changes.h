/* SPDX-License-Identifier: BSD-2-Clause */
/* Adding to a history what a client tells, or what a live process has. */
#ifndef TARGET_RECORDED_CHANGES_H
#define TARGET_RECORDED_CHANGES_H

#include "target/recorded/history.h"

/* These are as proc_recording_add() and proc_recording_add_process(). */
int changes_add(struct history *history, const struct proc_change *change);
int changes_add_process(struct history *history, pid_t pid, uint64_t time);

#endif
