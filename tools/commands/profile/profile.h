/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A profile: samples, counted by thread and stack. It copies what it needs of a sample, and knows
 * code by its place in a file, so that equal stacks of different processes are one.
 *
 *   profile.c, locations.c   add a sample
 *   folded.c, flame_graph.c  write the tree of calls that call_tree.c makes
 *   pprof.c, hottest.c       write the other formats
 *   command.c, run.c         the options, and the sampling from start to end
 *
 * Each member of type uint32_t that is named after a table or a string is an id; see table.h.
 */
#ifndef TOOLS_PROFILE_PROFILE_H
#define TOOLS_PROFILE_PROFILE_H

#include "commands/profile/table.h"

/* Threads beyond these are told apart by name only, so that memory does not grow with them. */
#define PROFILE_MAX_THREADS 1000

enum code_kind {
	CODE_PROGRAM,
	CODE_LIBRARY,
	CODE_GENERATED,
	CODE_KERNEL,
	CODE_UNKNOWN,
	CODE_MARK,  /* no code, but a frame such as "[truncated]" */
	CODE_THREAD /* no code, but a thread's name */
};

/* Why a stack may lack frames, or why there is none. */
enum mark {
	MARK_NONE,
	MARK_TRUNCATED,
	MARK_UNREADABLE,
	MARK_INCOMPLETE,
	MARK_GUESSED,
	MARK_NO_STACK,
	MARK_LOST,
	MARK_COUNT
};

struct profile_object {
	struct {
		uint32_t path;
		uint32_t build_id;
		enum code_kind kind;
	} key;
	uint32_t name;
	uint32_t problem; /* why its file could not be read, or 0 */
};

struct profile_mapping {
	struct {
		uint64_t file_offset;
		uint64_t length;
		uint64_t object;
	} key;
	uint64_t addr;	  /* in the first process that was seen to have it */
	bool lacks_names; /* which an unstripped copy of the file would have */
	bool has_lines;
};

struct profile_function {
	struct {
		uint32_t name;
		uint32_t object_name; /* or 0 */
		enum code_kind kind;
	} key;
	uint32_t raw_name; /* or 0 */
};

struct profile_line {
	struct {
		uint32_t function;
		uint32_t file;	 /* or 0 */
		uint32_t number; /* or 0 */
		uint32_t caller; /* the line at which the function was inlined, or 0 */
	} key;
};

struct profile_location {
	struct {
		uint64_t offset; /* in the object */
		uint32_t object; /* or 0 */
		uint32_t line;	 /* 0 if a build ID says that this offset always has the same */
	} key;
	uint32_t line;
	uint32_t symbol;  /* its raw name, or 0 */
	uint32_t mapping; /* or 0 */
	uint64_t addr;	  /* in that mapping, and for a caller inside its call; or 0 */
};

/* A stack is known by its innermost frame. */
struct profile_frame {
	struct {
		uint32_t location;
		uint32_t caller; /* a frame with a lower id, or 0 */
	} key;
};

struct profile_thread {
	struct {
		uint32_t function; /* of the kind CODE_THREAD */
		pid_t pid;	   /* these two are 0 beyond PROFILE_MAX_THREADS */
		pid_t tid;
	} key;
};

struct profile_row {
	struct {
		uint32_t thread; /* 0 for the lost samples */
		uint32_t frame;
	} key;
	uint64_t samples;
	uint64_t nanoseconds;
};

/* What an address of a process was found to be. */
struct recent_addr {
	uint64_t generation; /* from proc_get_generation() */
	uint64_t addr;
	bool is_return;
	uint32_t location; /* 0 if the entry is free */
};

struct profile {
	bool with_source;
	struct table strings, objects, mappings, functions, lines, locations, frames, threads, rows;
	struct recent_addr *recent; /* a cache, by a hash of the address and its generation */

	uint64_t samples; /* with the lost ones */
	uint64_t period;  /* the nanoseconds that the last one stood for */
	uint64_t marked[MARK_COUNT];
	uint64_t in_unknown_code; /* samples whose innermost frame has no name and no file */

	/* The caller sets these, for the headings. Times are in nanoseconds. */
	const char *title;
	uint64_t start_time; /* since 1970 */
	uint64_t duration;
};

/* With `with_source`, locations get their lines and inlined calls. */
void profile_init(struct profile *profile, bool with_source);
void profile_deinit(struct profile *profile);

void profile_add(struct profile *profile, const struct proc_sample *sample);

/* Counts samples that the kernel has dropped, each of `profile->period`. */
void profile_add_lost(struct profile *profile, uint64_t count);

/* The frame that stands for a mark, such as "[truncated]". */
const char *mark_name(enum mark mark);

#define PROFILE_GETTER(name)                                                                       \
	static inline struct profile_##name *profile_##name(const struct profile *profile,         \
							    uint32_t id)                           \
	{                                                                                          \
		return table_item(&profile->name##s, id);                                          \
	}
PROFILE_GETTER(object)
PROFILE_GETTER(mapping)
PROFILE_GETTER(function)
PROFILE_GETTER(line)
PROFILE_GETTER(location)
PROFILE_GETTER(frame)
PROFILE_GETTER(thread)
PROFILE_GETTER(row)

/* Strings are as the target gave them, so escape them. */
static inline const char *profile_string(const struct profile *profile, uint32_t id)
{
	return table_string(&profile->strings, id);
}

#endif
