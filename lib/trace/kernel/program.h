/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What all BPF programs of an engine have in common: the maps, what they know of the kernel, and
 * the steps that each of them takes. The functions named emit_* add code to a program, and may
 * overwrite R0 to R5.
 */
#ifndef TRACE_KERNEL_PROGRAM_H
#define TRACE_KERNEL_PROGRAM_H

#include "control/plan.h"
#include "trace/kernel/bpf.h"
#include "trace/kernel/layout.h"
#include "trace/kernel/ring.h"

/* The host's namespaces. */
struct host_view {
	uint64_t pid_level;
	uint64_t pid_ns; /* its address in the kernel */
	int64_t seconds; /* these two are the offset of its CLOCK_MONOTONIC */
	int64_t nanoseconds;
};

/* A uprobe's cookie is the index of one of these. */
struct uprobe_slot {
	uint64_t where;
	uint64_t pid; /* 0 once the uprobe is detached */
};

#define UPROBE_SLOTS 32768

struct shared_state {
	struct host_view host;
	uint64_t dropped;
	struct uprobe_slot uprobes[UPROBE_SLOTS];
};

/* The map `processes` has these, by pid. */
struct process_entry {
	uint64_t stack_top;
	uint64_t controller;
};

/* The map `sites` is a set of these. */
struct site_key {
	uint64_t pid;
	uint64_t addr;
};

struct program_base {
	struct kernel_layout layout;
	struct kernel_ring ring;
	struct shared_array shared; /* one `struct shared_state` */
	int types;
	int processes;
	int sites;
};

/* program_base_deinit() must follow even a failure. */
int program_base_init(struct program_base *base, size_t task_storage_size);
void program_base_deinit(struct program_base *base);

static inline struct shared_state *shared_state(const struct program_base *base)
{
	return base->shared.values;
}

/* An array of drafts (draft.h). */
struct draft_pool {
	int fd;
	size_t count;
	size_t max_copied; /* the size of a record with its copies, but without a stack */
	bool has_stack;
};

/* One program that is being made. */
struct program {
	const struct program_base *base;
	struct program_type type;
	struct draft_pool drafts;
	const struct site_plan *site_plan;
	int call_plans; /* these two are the maps of syscalls.c */
	int call_states;
};

/* Returns the descriptor of a program that starts with the function `first`. */
int program_load(const struct program *program, emitter *first);

#define RECORD(pointer, member) MEMBER(pointer, struct raw_record, member)

static inline struct term record_value(struct term record, size_t index)
{
	return memory_at(record, offsetof(struct raw_record, values[index]), sizeof(uint64_t));
}

/* Puts the current thread's ids into a record. They are 0 if the host cannot see the thread. */
void emit_identify(struct assembler *a, struct term record);

/* Fills the rest of a record's header, but for `where` and `abi`. */
void emit_header(struct assembler *a, struct term record, enum raw_kind kind, size_t value_count);

/* Leaves a pointer to the `struct process_entry` of a record's process in R0, or NULL. */
void emit_find_process(struct assembler *a, struct term record);

/* Leaves 0 in R0 if all could be read. The terms must outlast a call. */
void emit_read_user(struct assembler *a, struct term to, struct term size, struct term addr);

void emit_output(struct assembler *a, struct term record, struct term size);
void emit_count_drop(struct assembler *a);

/* Sets the variable `flag` if the ring is so full that its writers are to be held. */
void emit_check_ring(struct assembler *a, struct term flag);

/* Holds the current thread, whose record this is, once it leaves the kernel. Uses R6 and R7. */
void emit_hold(struct assembler *a, struct term record);

#endif
