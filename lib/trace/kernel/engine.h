/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The kernel engine: BPF programs on uprobes and on the raw system-call tracepoints carry out the
 * plans (control/plan.h), and write raw records to one ring. A trace owns its engine.
 *
 * The controller is attached to every process too. To hold a thread, a program sends it SIGSTOP,
 * which the controller takes for itself by its code, SI_KERNEL. That is never done at a system
 * call's entry, where it would interrupt the call, but at its exit.
 */
#ifndef TRACE_KERNEL_ENGINE_H
#define TRACE_KERNEL_ENGINE_H

#include "control/plan.h"
#include "control/raw_record.h"

struct kernel_engine;

/* `calls` is NULL if none is traced. Fails if this kernel or this user cannot have the engine. */
int kernel_engine_create(const struct syscall_plans *calls, bool has_sites,
			 struct kernel_engine **engine);

/* All groups must have been detached. It accepts NULL. */
void kernel_engine_destroy(struct kernel_engine *engine);

struct kernel_process {
	pid_t pid;
	pid_t controller;   /* a thread is held only while this process traces it */
	uint64_t stack_top; /* of the main stack, or 0 */
};

/* Starts to record a stopped process, or notes what an exec has changed. */
int kernel_add_process(struct kernel_engine *engine, struct kernel_process process);
void kernel_remove_process(struct kernel_engine *engine, pid_t pid);

/* Whether a program can carry out this plan. Floating-point registers are out of its reach. */
bool kernel_can_run(const struct kernel_engine *engine, const struct site_plan *plan);

struct uprobe {
	uint64_t addr; /* for the record */
	uint64_t file_offset;
	const struct site_plan *plan; /* equal plans have one address, and outlast the engine */
};

struct uprobe_group;

/* How many uprobes it pays to attach at once, and to have in all. Removing them is slow. */
size_t kernel_max_group_size(const struct kernel_engine *engine);
bool kernel_has_room(struct kernel_engine *engine, size_t count);

/* Whether uprobes can come and go as fast as processes do. Not so before Linux 6.12. */
bool kernel_suits_children(const struct kernel_engine *engine);

/*
 * Places uprobes in a file, for all threads of one 64-bit process and for no other. Fails with
 * -EILSEQ if the kernel refuses one of the instructions.
 */
int kernel_attach(struct kernel_engine *engine, pid_t pid, const char *path,
		  const struct uprobe *uprobes, size_t count, struct uprobe_group **group);

/* The traps are gone when this returns. With `is_unmapped`, it need not wait for that. */
void kernel_detach(struct kernel_engine *engine, struct uprobe_group *group, bool is_unmapped);

/* Keep the set of addresses that PLAN_HOLD_FOR_SITE asks about. */
int kernel_add_site(struct kernel_engine *engine, pid_t pid, uint64_t addr);
void kernel_remove_site(struct kernel_engine *engine, pid_t pid, uint64_t addr);

/*
 * Returns the oldest record, which lasts until kernel_consume(), or NULL if there is none. It waits
 * for a record that is still being written. Nothing wakes the reader, which looks by a timer.
 */
const struct raw_record *kernel_peek(struct kernel_engine *engine);
void kernel_consume(struct kernel_engine *engine);

/* How many records have been dropped so far. */
uint64_t kernel_dropped(const struct kernel_engine *engine);

#endif
