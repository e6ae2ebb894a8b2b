/* SPDX-License-Identifier: BSD-2-Clause */
/* Running a target by its events, as a debugger does. */
#ifndef TESTS_CONTROL_DEBUGGING_H
#define TESTS_CONTROL_DEBUGGING_H

#include "control/subjects.h"

/* How often the scene "crowd" calls stepped() and emulated(). */
#define CROWD_HITS 1000

/* Builds fixtures/control/debuggee.c, runs a scene of it, and takes the first event. */
struct proc_handle *debug(const char *cc, const char *scene);

struct proc_event next_event(struct proc_handle *handle);

/* Requires that the next event is of this kind. The second resumes all threads first. */
#define EXPECT(handle, kind)	expect_event(handle, PROC_EVENT_##kind, __FILE__, __LINE__)
#define RUN_UNTIL(handle, kind) (resume(handle, 0, 0), EXPECT(handle, kind))

struct proc_event expect_event(struct proc_handle *handle, enum proc_event_kind kind,
			       const char *file, int line);

void resume(struct proc_handle *handle, pid_t tid, unsigned flags);

/* Resumes the target, requires that it exits with this code, and frees the handle. */
void finish(struct proc_handle *handle, int code);

/* The program's own variables of type int. */
unsigned read_variable(struct proc_handle *handle, const char *name);
void write_variable(struct proc_handle *handle, const char *name, unsigned value);

#endif
