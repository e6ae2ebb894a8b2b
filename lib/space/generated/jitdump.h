/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * One jitdump of a process: a file of records, jit-PID.dump, which the process maps so that a
 * profiler can find it. It answers as of its target's time. Its owner locks.
 *
 *   jitdump_format.h   parsing one record
 *   jitdump_index.h    what all the records say, and what damage leaves of that
 *   jitdump_lines.h    source positions; jitdump_frames.h has unwind rules
 */
#ifndef SPACE_GENERATED_JITDUMP_H
#define SPACE_GENERATED_JITDUMP_H

#include "space/generated/followed_file.h"
#include "space/generated/jitdump_index.h"
#include "space/generated/jitdump_lines.h"
#include "space/module.h"
#include "target/target.h"

#define JITDUMP_PREFIX "jit-"

struct jitdump {
	struct target *target;
	struct module *module; /* stands for it */
	struct mapping mapping;
	char *mapped_path;  /* that of `mapping` */
	bool is_used;	    /* the program that the target shows has had it mapped */
	bool is_inherited;  /* it is that of a process from which this one was forked */
	bool is_final;	    /* it was read after the program had ended */
	uint64_t forked_at; /* if it is inherited, as target_forked_from() */
	struct followed_file file;
	struct jitdump_index index;
	size_t copied; /* the size of the copies of parts */
};

/* Returns the pid in the name of a mapping's file, or 0 if that is no jitdump. */
pid_t jitdump_writer(const struct mapping *mapping);

/* It starts unused. */
int jitdump_create(struct target *target, const struct mapping *mapping, struct jitdump **dump);
void jitdump_destroy(struct jitdump *dump);

/* Whether its module has the path of this mapping, so that it can be used for that. */
bool jitdump_has_path_of(const struct jitdump *dump, const struct mapping *mapping);

/* These two fail only for a shortage. Anything else becomes the module's `problem`. */
int jitdump_use(struct jitdump *dump, const struct mapping *mapping);
int jitdump_update(struct jitdump *dump);

/* Makes it unused. */
void jitdump_forget(struct jitdump *dump);

/* Returns the time up to which it tells all, or PROC_UNKNOWN if waiting would not help. */
uint64_t jitdump_time(const struct jitdump *dump);

/* It lasts until the dump's next update. */
struct dumped_function {
	struct jitdump *dump;
	const struct generated_function *function;
	bool is_certain; /* no record that is still in the writer's buffer can have replaced it */
};

/* These fail with -ENOENT, and no message, or for a shortage. */
int jitdump_function_at(struct jitdump *dump, uint64_t addr, struct dumped_function *found);

/* What these two give lasts until the next call on the dump. */
int jitdump_part(const struct dumped_function *of, enum load_part which, struct cursor *bytes);
int jitdump_line(const struct dumped_function *of, uint64_t addr, size_t word_size,
		 struct generated_line *line);

#endif
