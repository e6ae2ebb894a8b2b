/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The history of a recording is a log of changes, and for each task (a thread id, which may be a
 * pid too) the states that they led to. Changes are applied in order of time, at the next question.
 * One that comes late first undoes those after it, which are then applied again.
 */
#ifndef TARGET_RECORDED_HISTORY_H
#define TARGET_RECORDED_HISTORY_H

#include "target/recorded/map_tree.h"

struct change {
	uint64_t time;
	uint64_t serial; /* counts in order of arrival, from 1 */
	enum proc_change_kind kind;
	pid_t pid;
	pid_t tid; /* 0 only in the exit of a whole process */
	pid_t parent_pid;
	pid_t parent_tid;
	bool began_earlier; /* an exec that stands for the unknown past of a live process */
	bool is_late; /* a loss that stands for a change from the forgotten time `missed_at` */
	uint64_t missed_at;
	char name[PROC_THREAD_NAME_MAX];
	struct recorded_mapping mapping; /* the change holds its file */
};

/* Enough for a worker of a daemon that has forked twice. */
#define MAX_ANCESTORS 3

/* A process whose mappings another has inherited, through forks with no exec between them. */
struct ancestor {
	pid_t pid;	  /* 0 if there is none */
	uint64_t left_at; /* when it forked the next in that line */
};

/* A task from one change up to its next. */
struct task_state {
	uint64_t time;
	uint64_t change; /* that made it */
	pid_t pid;
	bool has_exited; /* this one thread */
	char name[PROC_THREAD_NAME_MAX];
	uint64_t program; /* the change with which its process began this program */

	/* Only for the task whose id is the pid */
	size_t thread_count; /* 0 once the process has ended, or is lost */
	bool is_lost;
	uint64_t began; /* when `program` did, or 0 if that is not known */
	struct ancestor ancestors[MAX_ANCESTORS]; /* the parent first */
	struct map_tree *mappings;
};

struct task {
	struct registered link;		  /* keyed by its id */
	VECTOR(struct task_state) states; /* in order of time */
	VECTOR(pid_t) tids; /* all that may be its other threads at any time, in order */
	uint64_t kept_from; /* see proc_recording_keep() */
};

/* Set up `files`, and the rest to zero. */
struct history {
	struct recorded_files files;
	VECTOR(struct change) log; /* those from `horizon` on */
	size_t applied;		   /* so many are in order, and have made their states */
	uint64_t last_serial;
	uint64_t horizon; /* earlier times are forgotten */
	struct registry tasks;
};

/* Its targets must have been destroyed. */
void history_deinit(struct history *history);

/* Fails with -ESTALE for a time that is forgotten, and then counts the change as lost. */
int history_add(struct history *history, const struct change *change);

/* Removes changes that have not been applied, so that the log has `count`. */
void history_take_back(struct history *history, size_t count);

/* These give states that last until the next call. They fail with -ESRCH or -ESTALE. */
int history_process_at(struct history *history, pid_t pid, uint64_t time,
		       const struct task_state **state);
int history_thread_at(struct history *history, pid_t pid, pid_t tid, uint64_t time,
		      const struct task_state **state);

/* As target_threads(). */
ssize_t history_threads_at(struct history *history, pid_t pid, uint64_t time, pid_t *tids,
			   size_t max);

/* These four go by the changes that had been added at the last question. */
bool history_knows(struct history *history, pid_t pid);
bool history_has_mappings(struct history *history, const struct task_state *process);
bool history_has_ended(struct history *history, const struct task_state *process);

/* Whether a file that was written at `mtime` may be from after the program of `process` ended. */
bool history_ended_before(struct history *history, const struct task_state *process,
			  struct timespec mtime);

/* These two are as the public calls. */
int history_forget(struct history *history, uint64_t time);
int history_keep(struct history *history, pid_t pid, uint64_t time);

#endif
