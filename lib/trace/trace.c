/* SPDX-License-Identifier: BSD-2-Clause */
#include "trace/trace.h"

#include <string.h>

#include "base/fork.h"
#include "base/log.h"
#include "trace/process.h"

#define DEFAULT_MAX_FRAMES 10000

int trace_create(const struct proc_trace_options *options, const struct handle_ops *ops,
		 struct proc_trace **result)
{
	struct proc_trace *trace = calloc(1, sizeof(*trace));
	if (trace == NULL)
		return fail_memory();
	trace->options = *options;
	if (options->max_frames == 0)
		trace->options.max_frames = DEFAULT_MAX_FRAMES;
	trace->ops = ops;
	trace->host = getpid();
	trace->generation = fork_generation();
	TAILQ_INIT(&trace->processes);
	TAILQ_INIT(&trace->with_events);
	TAILQ_INIT(&trace->in_calls);
	value_buffer_init(&trace->values);

	trace->frames = calloc(trace->options.max_frames, sizeof(*trace->frames));
	int error = stream_init(trace);
	if (error == 0 && trace->frames == NULL)
		error = fail_memory();
	if (error < 0)
		trace_destroy(trace);
	else
		*result = trace;
	return error;
}

/* A command whose probes were refused has run none of its own code. */
static void release_all(struct proc_trace *trace)
{
	bool was_refused = trace->error != 0 && !trace->requests.have_passed;
	FOR_EACH_PROCESS(process, trace)
		process_remove(process, was_refused && control_is_launched(process->control)
						? PRELEASE_KILL
						: 0);
}

bool trace_is_inherited(const struct proc_trace *trace)
{
	return trace->generation != fork_generation() || trace->host != getpid();
}

/*
 * Cuts a forked child's copy off from what it shares with the parent's: the epoll set, and the
 * kernel engine's maps. Returns false if the rest may be half changed, as it was being read.
 */
static bool disown(struct proc_trace *trace)
{
	cleanup_close(&trace->epoll_fd);
	cleanup_close(&trace->timer_fd);
	trace->epoll_fd = trace->timer_fd = -1;
	if (trace->visit != NULL)
		return false;
	trace->kernel = NULL;
	FOR_EACH_PROCESS(process, trace)
		for (struct probed_module *each = process->points.modules; each; each = each->next)
			each->groups.count = 0;
	return true;
}

void trace_destroy(struct proc_trace *trace)
{
	if (trace == NULL || (trace_is_inherited(trace) && !disown(trace)))
		return;
	release_all(trace);
	kernel_engine_destroy(trace->kernel);
	cleanup_close(&trace->epoll_fd);
	cleanup_close(&trace->timer_fd);
	requests_deinit(&trace->requests);
	syscall_choice_deinit(&trace->syscalls);
	probes_deinit(&trace->probes);
	plans_deinit(&trace->plans);
	places_deinit(&trace->places);
	warnings_deinit(&trace->warnings);
	VECTOR_FOR(family, &trace->families) {
		recording_unmap((*family)->recording);
		free((*family)->plan_numbers.items);
		free(*family);
	}
	free(trace->families.items);
	free(trace->frames);
	free(trace->error_text);
	free(trace);
}

int trace_fail(struct proc_trace *trace, int error)
{
	trace->error = error;
	trace->error_text = strdup(error_message());
	return error;
}

static int add_family(struct proc_trace *trace, struct trace_handle handle)
{
	AUTO_FREE struct family *family = calloc(1, sizeof(*family));
	if (family == NULL || VECTOR_RESERVE(&trace->families, 1) < 0)
		return fail_memory();
	int error = control_share_recording(handle.control, &family->recording);
	if (error != 0)
		return error;

	struct family *added = trace->families.items[trace->families.count++] = TAKE(family);
	struct trace_process *process;
	return process_add(trace, added, handle, &process);
}

int trace_add_process(struct proc_trace *trace, struct trace_handle handle)
{
	int error = add_family(trace, handle);
	if (error < 0)
		trace->ops->release(handle.handle, 0);
	return error;
}

static void choose_engine(struct proc_trace *trace)
{
	uint64_t flags = trace->options.flags;
	bool has_sites = trace->requests.all.count > 0;
	if ((flags & PROC_TRACE_PTRACE) == 0 &&
	    kernel_engine_create(trace->syscalls.plans, has_sites, &trace->kernel) < 0)
		log_line("tracing by ptrace alone: %s", error_message());

	trace->mode = RECORD_ON | (trace->kernel != NULL ? RECORD_BESIDE_KERNEL : 0) |
		      ((flags & PROC_TRACE_CRASHES) != 0 ? RECORD_CRASHES : 0);
	if (!has_sites && !trace->syscalls.want_stacks)
		trace->mode |= RECORD_WITHOUT_TRAPS |
			       ((flags & PROC_TRACE_NO_NAMES) != 0 ? RECORD_WITHOUT_NAMES : 0);
}

static unsigned stops_of(const struct proc_trace *trace)
{
	bool stops_at_calls = trace->syscalls.plans != NULL && trace->kernel == NULL;
	return PROC_STOP_THREAD_ONLY |
	       (stops_at_calls ? PROC_STOP_SYSENTRY | PROC_STOP_SYSEXIT : 0) |
	       ((trace->mode & RECORD_WITHOUT_TRAPS) == 0 ? PROC_STOP_LOADER : 0) |
	       ((trace->options.flags & PROC_TRACE_CHILDREN) != 0 ? PROC_STOP_CHILDREN : 0);
}

static int prepare(struct trace_process *process)
{
	struct proc_trace *trace = process->trace;
	unsigned stops = stops_of(trace);
	if ((stops & PROC_STOP_SYSENTRY) != 0)
		process->family->recording->calls = *trace->syscalls.plans;

	bool has_sites = trace->requests.all.count > 0;
	process->is_attaching = !control_is_launched(process->control);
	process->is_starting = has_sites && !process->is_attaching;
	if (!process->is_attaching)
		process_check_privileges(process);

	/* A file that has been touched since the handle was made would give no sites. */
	int error = has_sites ? space_refresh(process->space) : 0;
	if (!error_is_shortage(error))
		error = process_begin_program(process);
	if (error == 0)
		error = control_set_stops(process->control, stops);
	if (error == 0 && has_sites)
		error = process_install(process);
	process->is_attaching = false;
	return error == -ESRCH ? 0 : error;
}

int trace_start(struct proc_trace *trace)
{
	choose_engine(trace);
	trace->phase = TRACE_RUNNING;
	FOR_EACH_PROCESS(process, trace) {
		int error = prepare(process);
		if (error < 0)
			return trace_fail(trace, error);
	}
	int error =
		any_process_is_starting(trace) ? 0 : requests_check(TAILQ_FIRST(&trace->processes));
	if (error < 0)
		return trace_fail(trace, error);

	FOR_EACH_PROCESS(process, trace)
		control_continue(process->control);
	stream_wake(trace);
	return 0;
}

void trace_stop(struct proc_trace *trace)
{
	if (trace->phase != TRACE_ENDED)
		trace->phase = TRACE_STOPPING;
	stream_wake(trace);
}
