/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The times of each lock and caller. A row is named when its first record comes and owns its
 * strings, as the process may be gone by the end.
 */
#ifndef TOOLS_COMMANDS_LOCKSTAT_ROWS_H
#define TOOLS_COMMANDS_LOCKSTAT_ROWS_H

#include "common/histogram.h"
#include "common/lock_name.h"

#define MAX_STACK_DEPTH 100

/* In the order of the tables. */
enum row_kind {
	MUTEX_BLOCK,
	READ_BLOCK,
	WRITE_BLOCK,
	MUTEX_HOLD,
	READ_HOLD,
	WRITE_HOLD,
	ROW_KINDS
};

struct row_key {
	enum row_kind kind;
	pid_t pid; /* 0 in a row for all the locks that found the table full */
	uint64_t lock_addr;
	uintptr_t object; /* the caller's, which tells one program or library from its successor */
	size_t depth;
	struct proc_addr *frames; /* from the caller outwards */
};

struct row {
	struct row_key key;
	struct lock_name lock;
	struct proc_location *locations;
	struct histogram times;
	uint64_t unfinished; /* how many of the times were cut short, and so are at least that */
};

/* Set `depth`, and the rest to zero. */
struct rows {
	size_t depth; /* how many frames tell rows apart */
	void *tree;
	struct row **items;
	size_t count;
	size_t capacity;
	size_t size; /* in bytes, roughly */
	bool has_overflowed;
};

void rows_deinit(struct rows *rows);

/* Finds or adds the row of a record, whose frames from `first` on lie outside the C library. */
struct row *rows_find(struct rows *rows, const struct proc_record *record, size_t first,
		      enum row_kind kind, uint64_t lock_addr);

void row_add(struct row *row, uint64_t ns, bool is_finished);

/* The longest total first. */
void rows_sort(struct rows *rows);

#endif
