/* SPDX-License-Identifier: BSD-2-Clause */
#include "target/live/live.h"

#include "base/error.h"
#include "target/live/perf_map_file.h"
#include "target/live/snapshot.h"
#include "target/live/thread.h"

struct live_target {
	struct target target;
	struct process process;
	struct staleness staleness;
	_Atomic(struct tracer *) tracer; /* or NULL */
};

static struct live_target *live_of(struct target *target)
{
	return (struct live_target *)target;
}

static void destroy(struct target *target)
{
	struct live_target *live = live_of(target);
	staleness_deinit(&live->staleness);
	process_deinit(&live->process);
	free(live);
}

static int open_snapshot(struct target *target, struct mappings *mappings,
			 struct snapshot **snapshot)
{
	struct live_target *live = live_of(target);
	return live_snapshot_create(&live->process, &live->staleness, live->tracer, mappings,
				    snapshot);
}

static ssize_t read_memory(struct target *target, uint64_t addr, void *buffer, size_t size)
{
	struct tracer *tracer = live_of(target)->tracer;
	return tracer != NULL ? tracer->read(tracer, NULL, addr, buffer, size)
			      : process_read(&live_of(target)->process, addr, buffer, size);
}

static int exec_strings(struct target *target, enum exec_strings which, char **text, size_t *size)
{
	return process_read_strings(&live_of(target)->process,
				    which == EXEC_ARGUMENTS ? "cmdline" : "environ", text, size);
}

static ssize_t list_threads(struct target *target, pid_t *tids, size_t max)
{
	return process_threads(&live_of(target)->process, tids, max);
}

static int thread_name(struct target *target, pid_t tid, char name[PROC_THREAD_NAME_MAX])
{
	return live_thread_name(&live_of(target)->process, tid, name);
}

static int thread_state(struct target *target, pid_t tid)
{
	return live_thread_state(&live_of(target)->process, tid);
}

static int thread_syscall(struct target *target, pid_t tid, struct raw_syscall *call)
{
	return live_thread_syscall(&live_of(target)->process, tid, call);
}

static pid_t outer_tid(struct target *target, pid_t inner_tid)
{
	return live_outer_tid(&live_of(target)->process, inner_tid);
}

static int stack_addr(struct target *target, pid_t tid, uint64_t *addr)
{
	return live_thread_stack_addr(&live_of(target)->process, tid, addr);
}

static int refuse_control(const struct target *target)
{
	(void)target;
	return fail(EPERM, "this handle is read-only; attach without PATTACH_RDONLY");
}

static int get_regs(struct target *target, pid_t tid, struct proc_regs *regs)
{
	struct tracer *tracer = live_of(target)->tracer;
	return tracer != NULL ? tracer->get_regs(tracer, tid, regs) : refuse_control(target);
}

static ssize_t get_regset(struct target *target, pid_t tid, unsigned type, void *buffer,
			  size_t size)
{
	struct tracer *tracer = live_of(target)->tracer;
	return tracer != NULL ? tracer->get_regset(tracer, tid, type, buffer, size)
			      : refuse_control(target);
}

static int open_root(struct target *target, struct owned_root *root)
{
	pid_t tid;
	AUTO_CLOSE int folder = process_open_live(&live_of(target)->process, &tid);
	return folder >= 0 ? owned_root_init_process(root, folder, tid) : folder;
}

static int mapping_path(struct target *target, const struct mapping *mapping, char path[PATH_MAX])
{
	CLEANUP(live_snapshot_deinit) struct live_snapshot live;
	int error = live_snapshot_init(&live, &live_of(target)->process);
	if (error < 0)
		return error;

	struct mapped_file file = { .mapping = mapping };
	live_snapshot_name_file(&live.snapshot, &file);
	return live_snapshot_path(&live, &file, path);
}

static int open_mapped_file(struct target *target, const struct mapping *mapping)
{
	CLEANUP(live_snapshot_deinit) struct live_snapshot live;
	int error = live_snapshot_init(&live, &live_of(target)->process);
	if (error < 0)
		return error_is_shortage(error) ? error : -ENOENT;

	struct mapped_file file = { .mapping = mapping };
	live_snapshot_name_file(&live.snapshot, &file);
	return live_snapshot_open_file(&live, &file);
}

static int open_perf_map(struct target *target, struct perf_map_search *search)
{
	return perf_map_open(&live_of(target)->process, search);
}

static bool may_have_changed(struct target *target, const struct last_scan *scan,
			     const struct miss *miss, struct misses *misses)
{
	struct staleness *staleness = &live_of(target)->staleness;
	return miss->has_addr ? may_be_stale_at(staleness, scan, miss->addr, miss->kind, misses)
			      : may_be_stale(staleness, scan, miss->kind, misses);
}

static const struct target_ops live_ops = {
	.destroy = destroy,
	.open_snapshot = open_snapshot,
	.read = read_memory,
	.exec_strings = exec_strings,
	.threads = list_threads,
	.thread_name = thread_name,
	.thread_state = thread_state,
	.thread_syscall = thread_syscall,
	.outer_tid = outer_tid,
	.stack_addr = stack_addr,
	.get_regs = get_regs,
	.get_regset = get_regset,
	.refuse_control = refuse_control,
	.open_root = open_root,
	.mapping_path = mapping_path,
	.open_mapped_file = open_mapped_file,
	.open_perf_map = open_perf_map,
	.may_have_changed = may_have_changed,
};

int live_target_create(pid_t pid, struct target **target)
{
	AUTO_FREE struct live_target *live = calloc(1, sizeof(*live));
	int error = live != NULL ? process_init(&live->process, pid) : fail_memory();
	if (error != 0)
		return error;

	live->target = (struct target){ .ops = &live_ops, .pid = pid, .state = PS_RUN };
	staleness_init(&live->staleness, &live->process);
	*target = &TAKE(live)->target;
	return 0;
}

const struct process *live_target_process(const struct target *target)
{
	return &((const struct live_target *)target)->process;
}

void live_target_set_tracer(struct target *target, struct tracer *tracer)
{
	live_of(target)->tracer = tracer;
}

void live_target_lend_memory(struct target *target, int fd)
{
	process_lend_memory(&live_of(target)->process, fd);
}
