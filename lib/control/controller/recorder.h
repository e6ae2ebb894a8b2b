/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The controller as an engine of a trace. recorder.c turns a thread's event into a record, after
 * which the thread runs on, and record_writer.c fills that record from the thread. If the ring has
 * no room, the event waits, and the thread has an EVENT_HOLD first.
 */
#ifndef CONTROL_CONTROLLER_RECORDER_H
#define CONTROL_CONTROLLER_RECORDER_H

#include "control/controller/task.h"

struct recorder {
	unsigned mode; /* enum record_mode */
	struct recording *shared;
	struct site_plan *plans; /* that of the number N is at N - 1 */
	size_t plan_count;
	size_t plan_capacity;
};

bool process_records(const struct traced_process *p, enum record_mode mode);

/* These serve REQUEST_SHARE_RECORDING, REQUEST_RECORD and REQUEST_ADD_PLAN. */
int recorder_map(struct traced_process *p, int segment);
int recorder_start(struct traced_process *p, unsigned mode, uint64_t stack_top);
int recorder_add_plan(struct traced_process *p);

/* Records a held task's pending event, if it is one that the host need not hear of. */
void recorder_take_event(struct task *task);

void recorder_on_fork(struct task *parent, pid_t child);
void recorder_on_exec(struct task *task);
void recorder_on_injection(const struct task *task, long number);

/* A signal has come before the task was back in a call that only our interrupt had ended. */
void recorder_on_broken_restart(const struct task *task);

/* A task is about to exit. The first returns whether it has to be held. */
bool recorder_holds_exit(struct task *task);
void recorder_on_exit(const struct task *task);

/* Whether a task that has stopped for `signal` got it from the kernel engine. */
bool recorder_is_hold_signal(const struct task *task, int signal);

/* Takes those signals from stopped tasks, since after a detach they would stop the process. */
void recorder_take_hold_signals(struct traced_process *p);

/* record_writer.c. The ring must have room from record_begin() to record_end(). */
struct raw_record *record_begin(const struct task *task, enum raw_kind kind, uint64_t where);
void record_add_values(struct raw_record *record, const void *values, size_t count);
void record_add_fetches(struct raw_record *record, const struct task *task,
			const struct site_plan *plan);
void record_add_copies(struct raw_record *record, const struct task *task,
		       const struct syscall_plan *plan);
void record_add_regs(struct raw_record *record, const struct task *task);
bool record_add_stack(struct raw_record *record, const struct task *task); /* false if too deep */
void record_end(const struct raw_record *record, const struct task *task);

#endif
