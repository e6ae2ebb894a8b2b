/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What the records of a jitdump say, as far as it has been read. Of a function's code, lines and
 * unwind data it holds only their places in the file. All zeroes is empty. Its owner locks.
 */
#ifndef SPACE_GENERATED_JITDUMP_INDEX_H
#define SPACE_GENERATED_JITDUMP_INDEX_H

#include "space/generated/code_history.h"
#include "space/generated/jitdump_format.h"

enum load_part {
	PART_CODE,
	PART_LINES,
	PART_FRAMES,
	LOAD_PARTS
};

struct file_part {
	uint64_t file_offset;
	uint32_t size; /* 0 if there is none */
	void *copy;    /* the owner's */
};

/* A function's `tag` is the number of its load. */
struct jitdump_load {
	uint64_t addr; /* before any move */
	struct file_part parts[LOAD_PARTS];

	/* What the owner has seen in memory, where the function lies now */
	uint64_t checked_at; /* when it last found no other code there; or 0 */
	bool is_overwritten;
};

/* A damaged stretch of the file, whose records may have replaced any function before it. */
struct jitdump_gap {
	size_t functions; /* how many came before it */
	uint64_t time;	  /* of the last of those */
};

struct jitdump_index {
	struct jitdump_header header;
	struct code_history history;
	VECTOR(struct jitdump_load) loads;
	VECTOR(struct jitdump_gap) gaps;
	uint64_t position;	       /* where reading goes on */
	uint64_t time;		       /* of the latest record */
	bool lacks_times;	       /* on CLOCK_MONOTONIC */
	bool is_closed;		       /* its writer has said that nothing follows */
	const char *refusal;	       /* why no more is read and nothing is named; or NULL */
	bool is_in_gap;		       /* `position` is not known to be the start of a record */
	uint64_t skipped;	       /* the bytes of all gaps */
	bool is_cut;		       /* the file ends inside a record */
	struct jitdump_record coming;  /* the last that tells of code whose load is not whole yet */
	struct jitdump_load next_load; /* its lines and unwind data, which come first */
};

void jitdump_index_clear(struct jitdump_index *index);

/* Reads on, up to `end`. Fails only for a shortage, and must then be cleared. */
int jitdump_index_read(struct jitdump_index *index, int fd, uint64_t end);

/* Returns a constant sentence on why names may be missing, or NULL. */
const char *jitdump_index_problem(const struct jitdump_index *index);

/* code_history_at(), less a function that a record which is not whole yet replaces. */
const struct generated_function *jitdump_index_find(const struct jitdump_index *index,
						    uint64_t addr, uint64_t time);

/* CPython never puts another function at an address. */
bool jitdump_is_from_cpython(const struct generated_function *function);

/* Whether a record that is lost to damage may have replaced the function by `time`. */
bool jitdump_index_doubts(const struct jitdump_index *index,
			  const struct generated_function *function, uint64_t time);

/*
 * CPython's functions are copies of one trampoline, at even distances. Returns one of them if
 * `addr` is in a copy, also one whose record is not flushed yet, and gives the offset in it; or
 * NULL.
 */
const struct generated_function *jitdump_index_twin(const struct jitdump_index *index,
						    uint64_t addr, uint64_t *offset);

#endif
