/* SPDX-License-Identifier: BSD-2-Clause */
#include "trace/process.h"

#include <sys/epoll.h>

#include "base/clock.h"
#include "object/debug_info.h"

/* A running target may keep causing more. */
#define MAX_MISHAPS 32

static struct registry_key key_of(pid_t pid)
{
	return (struct registry_key){ { (uint64_t)pid } };
}

struct trace_process *process_find(struct proc_trace *trace, pid_t pid)
{
	struct registry_key key = key_of(pid);
	return registry_find(&trace->process_table, &key);
}

int process_add(struct proc_trace *trace, struct family *family, struct trace_handle handle,
		struct trace_process **process)
{
	AUTO_FREE struct trace_process *created = malloc(sizeof(*created));
	if (created == NULL)
		return fail_memory();
	pid_t pid = space_target(handle.space)->pid;
	*created = (struct trace_process){ .link.key = key_of(pid),
					   .trace = trace,
					   .family = family,
					   .pid = pid,
					   .handle = handle.handle,
					   .space = handle.space,
					   .control = handle.control };
	struct epoll_event readable = { .events = EPOLLIN, .data.ptr = created };
	if (epoll_ctl(trace->epoll_fd, EPOLL_CTL_ADD, control_event_fd(handle.control), &readable) <
	    0)
		return fail_errno("cannot wait for process %d", pid);

	TAILQ_INIT(&created->threads);
	registry_add(&trace->process_table, &created->link);
	TAILQ_INSERT_TAIL(&trace->processes, created, in_trace);
	*process = TAKE(created);
	return 0;
}

static void end_threads(struct trace_process *process, uint64_t time)
{
	for (struct trace_thread *thread = TAILQ_FIRST(&process->threads), *next; thread != NULL;
	     thread = next) {
		next = TAILQ_NEXT(thread, in_process);
		thread_end(thread, time);
	}
}

void process_end_program(struct trace_process *process, uint64_t time)
{
	end_threads(process, time);
	returns_clear(process);
	points_clear(process);
	process->lender = NULL;
	FOR_EACH_PROCESS(each, process->trace)
		if (each->lender == process)
			each->lender = NULL;
}

void process_repay_sigcont(struct trace_process *process)
{
	if (process->owes_sigcont && control_state(process->control) != PS_UNDEAD)
		kill(process->pid, SIGCONT);
	process->owes_sigcont = false;
}

/* Its uprobes go last, so the controller knows of them for as long as it is attached. */
void process_remove(struct trace_process *process, int reason)
{
	struct proc_trace *trace = process->trace;
	end_threads(process, clock_now());
	epoll_ctl(trace->epoll_fd, EPOLL_CTL_DEL, control_event_fd(process->control), NULL);
	if (trace->kernel != NULL)
		kernel_remove_process(trace->kernel, process->pid);
	process_forget_event(process);
	process_repay_sigcont(process);
	if (trace->ops->release(process->handle, reason) < 0)
		warn_of(&trace->warnings, PROC_WARNING_HARM, "%s", error_message());
	process_end_program(process, 0);
	registry_remove(&trace->process_table, &process->link);
	TAILQ_REMOVE(&trace->processes, process, in_trace);
	free(process);
}

/* Only a trace with names has a layout that is current after an exec. */
int process_begin_program(struct trace_process *process)
{
	struct proc_trace *trace = process->trace;
	bool has_names = (trace->mode & RECORD_WITHOUT_NAMES) == 0;
	space_keep_program(process->space, has_names);

	/* The random bytes lie just above the arguments' pointers, and so above every frame. */
	SCOPED_VIEW(view, process->space);
	uint64_t stack_top = has_names ? auxv_value(&view.layout->auxv, AT_RANDOM) : 0;
	process->arch = view.layout->arch;
	process->uses_uprobes = trace->kernel != NULL && process->arch != NULL &&
				process->arch->classify_uprobe_site != NULL &&
				((trace->options.flags & PROC_TRACE_CHILDREN) == 0 ||
				 kernel_suits_children(trace->kernel));

	int error = control_record(process->control, trace->mode, stack_top);
	if (error == 0 && trace->kernel != NULL)
		error = kernel_add_process(
			trace->kernel,
			(struct kernel_process){ process->pid, control_controller(process->control),
						 stack_top });
	return error == 0 && trace->requests.all.count > 0 ? returns_find_operands(process) : error;
}

void process_check_privileges(const struct trace_process *process)
{
	if (control_exec_was_denied_ids(process->control))
		warn_of(&process->trace->warnings, PROC_WARNING_OTHER,
			"process %d runs a set-ID program without its privileges, as it must "
			"unless the tracer has CAP_SYS_PTRACE",
			process->pid);
}

void process_look_for_objects(struct trace_process *process)
{
	const struct proc_trace *trace = process->trace;
	if (process->looked_in_batch == trace->batch ||
	    (trace->mode & (RECORD_WITHOUT_TRAPS | RECORD_WITHOUT_NAMES)) != RECORD_WITHOUT_TRAPS)
		return;
	process->looked_in_batch = trace->batch;
	SCOPED_VIEW(view, process->space);
	view_refresh_for_objects(&view);
}

/* -ESTALE also means that the process has run a new program, which loses no event. */
static bool has_lost_its_file(const struct probed_module *probed)
{
	return probed != NULL && probed->module->object != NULL &&
	       object_has_changed(probed->module->object);
}

void process_note_failure(struct trace_process *process, struct probed_module *probed, int error)
{
	struct warnings *warnings = &process->trace->warnings;
	if (error == 0 || error == -ESRCH || (error == -ESTALE && !has_lost_its_file(probed)))
		return;
	if (probed == NULL)
		warn_of(warnings, PROC_WARNING_LOSS, "events will be missing: %s", error_message());
	else if (!probed->loss_reported)
		warn_of(warnings, PROC_WARNING_LOSS, "events in %s will be missing: %s",
			probed->module->info.name, error_message());
	if (probed != NULL)
		probed->loss_reported = true;
}

void process_report_mishaps(struct trace_process *process, bool search)
{
	int error = search ? control_check_breakpoints(process->control)
			   : control_take_any_failure(process->control);
	for (int count = 0; error < 0 && count < MAX_MISHAPS; count++) {
		warn_of(&process->trace->warnings,
			error == -EIO ? PROC_WARNING_LOSS : PROC_WARNING_HARM, "%s",
			error_message());
		error = control_take_any_failure(process->control);
	}
}
