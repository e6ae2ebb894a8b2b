/* SPDX-License-Identifier: BSD-2-Clause */
/* Which process a thread belongs to, and which process is whose child, as /proc tells it. */
#ifndef TOOLS_COMMON_FAMILY_H
#define TOOLS_COMMON_FAMILY_H

#include "common/tool.h"

/* Start with all zeroes, and free `pids`. */
struct pid_list {
	pid_t *pids;
	size_t count;
};

bool pid_list_has(const struct pid_list *list, pid_t pid);

/* Adds an id, unless it is there already. */
void pid_list_add(struct pid_list *list, pid_t pid);

/* Parses the operand of -p, or exits. A thread's id gives that of its process. */
pid_t parse_process_id(const char *text);

/* Adds the ids in `text`, with commas or white space between as from pgrep(1), or exits. */
void pid_list_parse(struct pid_list *list, const char *text);

/* Visits each process that has not ended, with its parent. */
typedef void family_f(void *arg, pid_t pid, pid_t parent);
void family_visit(family_f *visit, void *arg);

#endif
