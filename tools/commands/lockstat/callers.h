/* SPDX-License-Identifier: BSD-2-Clause */
/* A lock's caller is the first frame that is not a standard wrapper, such as std::mutex::lock. */
#ifndef TOOLS_COMMANDS_LOCKSTAT_CALLERS_H
#define TOOLS_COMMANDS_LOCKSTAT_CALLERS_H

#include "common/tool.h"

/* A stack must have room for so many wrappers. */
#define MAX_WRAPPERS 8

struct caller {
	size_t index; /* in the record's frames; their count if they end too soon */
	const struct proc_object *object; /* or NULL */
};

/* Searches outwards from the frame `first`. */
struct caller caller_find(const struct proc_record *record, size_t first);

#endif
