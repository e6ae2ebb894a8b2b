/* SPDX-License-Identifier: BSD-2-Clause */
/* The calls of libproc/trace.h. */
#include "trace/trace.h"
#include "api/api.h"

#define TRACE_FLAGS                                                                                \
	(PROC_TRACE_CHILDREN | PROC_TRACE_PTRACE | PROC_TRACE_CRASHES | PROC_TRACE_NO_NAMES)
#define PROBE_FLAGS                                                                                \
	(PROC_PROBE_STACK | PROC_PROBE_NO_VALUES | PROC_PROBE_AUTO | PROC_PROBE_OPTIONAL)
#define SYSCALL_FLAGS (PROC_SYSCALL_ENTRY | PROC_SYSCALL_EXIT | PROC_SYSCALL_STACK)

static int adopt(struct control_child child, struct proc_handle *parent,
		 struct proc_handle **handle)
{
	return handle_create_child(child, parent->flags, handle);
}

EXPORT struct proc_trace *proc_trace_create(const struct proc_trace_options *given)
{
	static const struct handle_ops ops = { adopt, handle_destroy };
	struct proc_trace_options options;
	struct proc_trace *trace = NULL;
	int error = api_copy_options(&options, sizeof(options), given);
	if (error == 0)
		error = api_check_flags(options.flags, TRACE_FLAGS);
	if (error == 0)
		error = trace_create(&options, &ops, &trace);
	return error < 0 ? api_null(error) : trace;
}

EXPORT void proc_trace_destroy(struct proc_trace *trace)
{
	int saved_errno = errno;
	trace_destroy(trace);
	errno = saved_errno;
}

static int need_own(const struct proc_trace *trace)
{
	if (trace == NULL)
		return fail_null();
	return trace_is_inherited(trace) ? fail(EPERM, "the trace is that of a parent process") : 0;
}

static int need_preparing(const struct proc_trace *trace)
{
	int error = need_own(trace);
	if (error != 0)
		return error;
	return trace->phase != TRACE_PREPARING ? fail(EBUSY, "the trace has been started") : 0;
}

static int need_started(const struct proc_trace *trace)
{
	int error = need_own(trace);
	if (error != 0)
		return error;
	return trace->phase == TRACE_PREPARING ? fail(EINVAL, "the trace has not been started") : 0;
}

static int check_probe_options(const struct proc_probe_options *options)
{
	if (options->type_count > PROC_MAX_VALUES)
		return fail(EINVAL, "a probe can have at most %d values", PROC_MAX_VALUES);
	if (options->max_string > PROC_MAX_COPY)
		return fail(EINVAL, "at most %d bytes can be copied of a string", PROC_MAX_COPY);
	if (options->type_count > 0 && options->types == NULL)
		return fail_null();
	for (size_t i = 0; i < options->type_count; i++)
		if ((unsigned)options->types[i] >= PROC_VALUE_OPAQUE)
			return fail(EINVAL, "%d is not a type that can be read",
				    (int)options->types[i]);
	return api_check_flags(options->flags, PROBE_FLAGS);
}

EXPORT int proc_trace_add_probe(struct proc_trace *trace, const char *probe,
				const struct proc_probe_options *given)
{
	struct proc_probe_options options;
	int error = probe == NULL ? fail_null() : need_preparing(trace);
	if (error == 0)
		error = api_copy_options(&options, sizeof(options), given);
	if (error == 0)
		error = check_probe_options(&options);
	return api_result(error != 0 ? error : requests_add(&trace->requests, probe, &options));
}

EXPORT int proc_trace_add_syscalls(struct proc_trace *trace, const char *glob,
				   const struct proc_syscall_options *given)
{
	struct proc_syscall_options options;
	int error = glob == NULL ? fail_null() : need_preparing(trace);
	if (error == 0)
		error = api_copy_options(&options, sizeof(options), given);
	if (error == 0)
		error = api_check_flags(options.flags, SYSCALL_FLAGS);
	if (error != 0)
		return api_result(error);
	if ((options.flags & PROC_SYSCALL_ENTRY) == 0)
		options.flags |= PROC_SYSCALL_EXIT;
	return api_result(syscall_choice_add(&trace->syscalls, glob, &options));
}

EXPORT int proc_trace_add_process(struct proc_trace *trace, struct proc_handle *handle)
{
	int error = need_preparing(trace);
	if (error == 0)
		error = need_control(handle);
	if (error == 0 && control_state(handle->control) == PS_RUN)
		error = fail(EBUSY, "a trace takes only a process that is stopped");
	if (error != 0) {
		proc_free(handle);
		return api_result(error);
	}
	return api_result(trace_add_process(
		trace, (struct trace_handle){ handle, handle->space, handle->control }));
}

EXPORT int proc_trace_start(struct proc_trace *trace)
{
	int error = need_preparing(trace);
	if (error == 0 && TAILQ_EMPTY(&trace->processes))
		error = fail(EINVAL, "the trace has no process");
	return api_result(error != 0 ? error : trace_start(trace));
}

EXPORT int proc_trace_fd(struct proc_trace *trace)
{
	return api_result(trace != NULL ? trace->epoll_fd : fail_null());
}

EXPORT ssize_t proc_trace_read(struct proc_trace *trace, int timeout_ms, proc_record_f *visit,
			       void *arg)
{
	int error = visit == NULL ? fail_null() : need_started(trace);
	if (error == 0 && trace->visit != NULL)
		error = fail(EDEADLK, "a trace cannot be read from within a visit");
	return api_count(error != 0 ? error : trace_read(trace, timeout_ms, visit, arg));
}

EXPORT int proc_trace_stop(struct proc_trace *trace)
{
	int error = need_started(trace);
	if (error == 0)
		trace_stop(trace);
	return api_result(error);
}

EXPORT int proc_trace_engine(struct proc_trace *trace)
{
	int error = need_started(trace);
	if (error != 0)
		return api_result(error);
	return trace->kernel != NULL ? PROC_ENGINE_KERNEL : PROC_ENGINE_CONTROLLER;
}
