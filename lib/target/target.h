/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A target is what a handle looks at: a live or a recorded process, a core file, a file that is
 * not run, or the kernel. All that the folders above know of its mappings, memory, files, threads
 * and registers comes through here, and they never ask which kind it is.
 *
 *   live/, core/, ...     the kinds of target
 *   snapshot.h            one look at a target, from which space/ lists its loaded objects
 *   changes.h             asking cheaply whether a new snapshot would differ
 *   mapping.h, auxv.h     what a snapshot holds
 *   memory.h              a reader of memory, which link_map.h, loader_tls.h and
 *                         memory_image.h parse through
 *
 * A space owns its target. Any thread may make these calls. A kind of target is a folder with one
 * `struct target_ops`, and a structure that starts with a `struct target`.
 */
#ifndef TARGET_TARGET_H
#define TARGET_TARGET_H

#include <libproc_ext.h>

#include "files/root.h"
#include "target/changes.h"
#include "target/perf_map_search.h"
#include "target/snapshot.h"

/* The state of a process at the moment when it was dumped. */
struct final_state {
	pid_t tid; /* the thread that caused the dump, or 0 if that is lost */
	lwpstatus_t status;
	struct proc_core_info info;
};

/* A system call as the kernel shows it, which is without its ABI. */
struct raw_syscall {
	long number;
	uint64_t args[PROC_MAX_ARGS];
	uint64_t pc;	   /* after the instruction that made it */
	bool by_usual_abi; /* `args` are wrong for a call of any other */
};

enum exec_strings {
	EXEC_ARGUMENTS,
	EXEC_ENVIRONMENT
};

struct target {
	const struct target_ops *ops;
	pid_t pid; /* 0 if it never was a process */
	int state; /* what proc_state() gives unless a controller knows better */
	const struct final_state *final_state; /* or NULL */

	/*
	 * The moment that it shows, by CLOCK_MONOTONIC: 0 for the present, and PROC_UNKNOWN for a
	 * past one on another clock. It may change between two public calls, in either direction.
	 */
	uint64_t time;
	bool has_ended; /* it shows a past moment of a program that has since ended */

	/* For a target of a pool (space/pool.h). Targets with equal serials have equal mappings. */
	uint64_t mappings_serial;
	uint64_t program_serial; /* changes with an exec, or a new owner of the pid */
};

/*
 * Each is described at the target_*() call of its name. All but the first two may be NULL, for a
 * target that has no such thing.
 */
struct target_ops {
	void (*destroy)(struct target *target);
	int (*open_snapshot)(struct target *target, struct mappings *mappings,
			     struct snapshot **snapshot);

	ssize_t (*read)(struct target *target, uint64_t addr, void *buffer, size_t size);
	int (*exec_strings)(struct target *target, enum exec_strings which, char **text,
			    size_t *size);
	ssize_t (*threads)(struct target *target, pid_t *tids, size_t max);
	int (*thread_name)(struct target *target, pid_t tid, char name[PROC_THREAD_NAME_MAX]);
	int (*thread_state)(struct target *target, pid_t tid);
	int (*thread_syscall)(struct target *target, pid_t tid, struct raw_syscall *call);
	pid_t (*outer_tid)(struct target *target, pid_t inner_tid);
	int (*stack_addr)(struct target *target, pid_t tid, uint64_t *addr);
	int (*get_regs)(struct target *target, pid_t tid, struct proc_regs *regs);
	ssize_t (*get_regset)(struct target *target, pid_t tid, unsigned type, void *buffer,
			      size_t size);
	int (*get_reg)(struct target *target, proc_reg_t reg, unsigned long *value);
	int (*refuse_control)(const struct target *target);

	int (*open_root)(struct target *target, struct owned_root *root);
	int (*mapping_path)(struct target *target, const struct mapping *mapping,
			    char path[PATH_MAX]);
	int (*open_mapped_file)(struct target *target, const struct mapping *mapping);
	int (*open_perf_map)(struct target *target, struct perf_map_search *search);

	bool (*may_have_changed)(struct target *target, const struct last_scan *scan,
				 const struct miss *miss, struct misses *misses);
	bool (*has_unloaded)(struct target *target, struct scan_checks *checks, uint64_t addr,
			     struct misses *misses);

	pid_t (*mapped_by)(struct target *target, const struct mapping *mapping);
	uint64_t (*forked_from)(struct target *target, pid_t ancestor);
	bool (*ended_before)(struct target *target, struct timespec mtime);
	ssize_t (*read_present)(struct target *target, uint64_t addr, void *buffer, size_t size);

	const char *lack; /* the message for an operation that is NULL, if it has one of its own */
};

/* Accepts NULL. */
void target_destroy(struct target *target);

/* Fills the empty `mappings`, which stay the caller's and must outlast the snapshot. */
int target_open_snapshot(struct target *target, struct mappings *mappings,
			 struct snapshot **snapshot);

/* Fails with -ESRCH for a target that never was a process. */
int target_need_process(const struct target *target);

/*
 * Reads memory as far as it is mapped, as it would be without our breakpoints. Returns the count,
 * or a negative errno if not even the first byte can be read.
 */
ssize_t target_read(struct target *target, uint64_t addr, void *buffer, size_t size);

static inline bool target_has_memory(const struct target *target)
{
	return target->ops->read != NULL;
}

/* Fails with -ESRCH if it has none. A core can have memory even if its pid is lost. */
int target_need_memory(const struct target *target);

/* Returns a reader that calls target_read(). */
struct memory target_memory(struct target *target, size_t word_size);

/*
 * Gives the strings that the exec passed, as they are now, in one block for the caller to free.
 * Each has its terminator.
 */
int target_exec_strings(struct target *target, enum exec_strings which, char **text, size_t *size);

/* Stores at most `max` ids of threads that have not exited, and returns how many there are. */
ssize_t target_threads(struct target *target, pid_t *tids, size_t max);

/* These four need no control, and take a real id. The state is an `enum proc_thread_state`. */
int target_thread_name(struct target *target, pid_t tid, char name[PROC_THREAD_NAME_MAX]);
int target_thread_state(struct target *target, pid_t tid);

/* Returns 1, or 0 if the thread is in no system call or is running. */
int target_thread_syscall(struct target *target, pid_t tid, struct raw_syscall *call);

/* Gives an address in the stack that a thread uses: its stack pointer, where that is known. */
int target_stack_addr(struct target *target, pid_t tid, uint64_t *addr);

/* Returns our id for what the process calls thread `inner_tid`, or 0 if that is not known. */
pid_t target_outer_tid(struct target *target, pid_t inner_tid);

/* Whether it was running when it was opened, and has exited since. */
bool target_has_exited(struct target *target);

/* Gives the registers of a stopped thread. A `tid` of 0 is the thread that caused the stop. */
int target_get_regs(struct target *target, pid_t tid, struct proc_regs *regs);

/* As proc_get_regset(). Fails with -ENODATA if the thread has no set of that type. */
ssize_t target_get_regset(struct target *target, pid_t tid, unsigned type, void *buffer,
			  size_t size);

/*
 * These answer for a handle that has no controller, as proc_regget(), proc_getlwpstatus(),
 * proc_getwstat() and proc_stopped_thread() do. Most targets refuse, as they have no stop to tell
 * of.
 */
int target_get_reg(struct target *target, proc_reg_t reg, unsigned long *value);
int target_status(const struct target *target, const lwpstatus_t **status);
int target_wait_status(const struct target *target);
pid_t target_stopped_thread(const struct target *target);

/* Always fails, with the reason why a handle that has no controller cannot run or change it. */
int target_refuse_control(const struct target *target);

/* Opens the folder under which its paths lie. Call owned_root_deinit() also after a failure. */
int target_open_root(struct target *target, struct owned_root *root);

/* Writes a path by which the kernel can open a mapping's file now; or gives -ENOENT. */
int target_mapping_path(struct target *target, const struct mapping *mapping, char path[PATH_MAX]);

/* Returns a descriptor for reading the very file of a mapping; -ENOENT; or a shortage. */
int target_open_mapped_file(struct target *target, const struct mapping *mapping);

static inline bool target_can_open_files(const struct target *target)
{
	return target->ops->open_mapped_file != NULL;
}

/* Returns a descriptor of its perf map, which lies at `search->path`; -ENOENT; or a shortage. */
int target_open_perf_map(struct target *target, struct perf_map_search *search);

static inline bool target_shows_present(const struct target *target)
{
	return target->time == 0;
}

/* Returns the process that made a mapping which it shows now, itself or an ancestor; or 0. */
static inline pid_t target_mapped_by(struct target *target, const struct mapping *mapping)
{
	return target->ops->mapped_by != NULL ? target->ops->mapped_by(target, mapping) : 0;
}

/*
 * For one that shows the past: when its memory parted from that of an ancestor, or 0 if that is not
 * known. The pid may also be the one that the ancestor has in its container.
 */
static inline uint64_t target_forked_from(struct target *target, pid_t ancestor)
{
	return target->ops->forked_from(target, ancestor);
}

/* For one that shows the past: target_read() of the memory as it is now, if its program runs. */
static inline ssize_t target_read_present(struct target *target, uint64_t addr, void *buffer,
					  size_t size)
{
	return target->ops->read_present(target, addr, buffer, size);
}

/* Whether a file that was written at `mtime` may be the work of a later program with its pid. */
static inline bool target_ended_before(struct target *target, struct timespec mtime)
{
	return target->has_ended && target->ops->ended_before(target, mtime);
}

/* Whether a second snapshot could ever differ from the first. */
static inline bool target_can_change(const struct target *target)
{
	return target->ops->may_have_changed != NULL;
}

/* Whether a lookup that missed is worth a new snapshot. It is far cheaper than taking one. */
static inline bool target_may_have_changed(struct target *target, const struct last_scan *scan,
					   const struct miss *miss, struct misses *misses)
{
	return target_can_change(target) &&
	       target->ops->may_have_changed(target, scan, miss, misses);
}

/* Whether the code that a transient module had at `addr` is known to have gone since its scan. */
static inline bool target_has_unloaded(struct target *target, struct scan_checks *checks,
				       uint64_t addr, struct misses *misses)
{
	return target->ops->has_unloaded(target, checks, addr, misses);
}

#endif
