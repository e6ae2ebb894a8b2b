/* SPDX-License-Identifier: BSD-2-Clause */
/* The events at which a thread waits for the trace: holds, the loader, forks, execs and the end. */
#include "base/clock.h"
#include "trace/arming.h"
#include "trace/install.h"
#include "trace/process.h"

static void set_has_event(struct trace_process *process, bool has_event)
{
	if (process->has_event)
		TAILQ_REMOVE(&process->trace->with_events, process, with_events);
	if (has_event)
		TAILQ_INSERT_TAIL(&process->trace->with_events, process, with_events);
	process->has_event = has_event;
}

/* A child that came with the event is let go. */
void process_forget_event(struct trace_process *process)
{
	set_has_event(process, false);
	if (process->child.control == NULL)
		return;
	control_release(TAKE(process->child.control), 0);
	space_destroy(TAKE(process->child.space));
}

void process_take_event(struct trace_process *process, int timeout_ms)
{
	process_forget_event(process);
	int result =
		control_wait_event(process->control, timeout_ms, &process->event, &process->child);
	if (result < 0 && result != -EINTR) {
		warn_of(&process->trace->warnings, PROC_WARNING_LOSS, "%s", error_message());
		process->event = (struct proc_event){ .kind = PROC_EVENT_EXIT };
	} else if (result > 0 && process->event.child_error != ESRCH) {
		process_note_failure(process, NULL, -process->event.child_error);
	}
	set_has_event(process, result != 0 && result != -EINTR);
}

/* A process whose controller is gone has no record of an end, as it may well live on. */
void process_finish(struct trace_process *process)
{
	struct proc_record record = process_record(process, PROC_RECORD_EXIT, 0, clock_now());
	record.status = process->event.status;
	process_end_program(process, record.time);
	process_report_mishaps(process, false);
	if (control_state(process->control) == PS_UNDEAD)
		trace_give(process->trace, &record);
	process_remove(process, 0);
}

static bool has_other_namespace(const struct trace_process *process)
{
	SCOPED_VIEW(view, process->space);
	VECTOR_FOR(module, &view.layout->modules)
		if ((*module)->info.lmid != 0)
			return true;
	return false;
}

bool any_process_is_starting(const struct proc_trace *trace)
{
	FOR_EACH_PROCESS(each, trace)
		if (each->is_starting)
			return true;
	return false;
}

/* A uprobe belongs to a file, and cannot tell the copies of two namespaces apart. */
int process_install(struct trace_process *process)
{
	if (process->uses_uprobes && has_other_namespace(process)) {
		process->uses_uprobes = false;
		process->load_waits = has_uprobes(process);
	}
	if (process->load_waits) {
		process->is_stopping = true;
		return control_stop(process->control);
	}

	int error = process->points.modules == NULL ? install_in_new_program(process)
						    : install_in_new_objects(process);
	if (error < 0 || process->trace->requests.have_passed ||
	    any_process_is_starting(process->trace) || process->is_attaching)
		return error;
	return requests_check(process);
}

static int on_loader(struct trace_process *process)
{
	rd_event_msg_t message;
	if (process->trace->requests.all.count == 0 ||
	    control_loader_event(process->control, &message) < 0 || message.u.state == RD_ADD ||
	    message.u.state == RD_DELETE)
		return 0;
	int error = message.u.state == RD_NOSTATE ? space_refresh(process->space) : 0;
	process_note_failure(process, NULL, error);
	process->is_starting &= message.type != RD_PREINIT;
	return error < 0 ? 0 : process_install(process);
}

/* Older kernels remove the uprobes of a process without a first thread, and none places more. */
static int on_leader_exit(struct trace_process *process)
{
	process->is_losing_leader = false;
	if (!process->uses_uprobes || !process_is_alone(process))
		return 0;
	process->uses_uprobes = false;
	process->load_waits = has_uprobes(process);
	return process->load_waits ? process_install(process) : 0;
}

/* What a resolver has chosen unseen is now in the slot that it was run for. */
static int search_again(struct trace_process *process)
{
	for (struct probed_module *each = process->points.modules; each; each = each->next)
		each->searched = false;
	return process_install(process);
}

/* `ld.so PROGRAM` reaches its entry point before it has loaded the program. */
static int on_hold(struct trace_process *process)
{
	process_repay_sigcont(process);
	if (process->is_losing_leader && process->event.tid == process->pid)
		return on_leader_exit(process);
	struct trace_thread *thread = thread_find(process, process->event.tid);
	if (thread != NULL && thread->child_missed_hold) {
		thread->child_missed_hold = false;
		return search_again(process);
	}
	if (!process->is_at_entry)
		return 0;
	process->is_at_entry = false;
	SCOPED_VIEW(view, process->space);
	process->is_starting &= layout_module_named(view.layout, "a.out") == NULL;
	return process_install(process);
}

static int on_stop(struct trace_process *process)
{
	bool load_waits = process->load_waits;
	process->is_stopping = process->load_waits = false;
	arm_while_stopped(process);
	return load_waits ? process_install(process) : 0;
}

static int on_exec(struct trace_process *process)
{
	struct proc_trace *trace = process->trace;
	struct proc_record record =
		process_record(process, PROC_RECORD_EXEC, process->pid, clock_now());
	process_end_program(process, record.time);
	process->load_waits = false;
	process->is_starting = trace->requests.all.count > 0;

	/* Stale objects would put breakpoints at wrong addresses. */
	int error = process->is_starting ? space_refresh(process->space) : 0;
	if (error == 0)
		error = process_begin_program(process);
	process_note_failure(process, NULL, error);
	process_check_privileges(process);
	trace_give(trace, &record);
	return error == 0 && process->is_starting ? process_install(process) : 0;
}

static int start_child(struct trace_process *child, struct trace_process *parent)
{
	const struct event *fork = control_last_event(parent->control);
	struct proc_event first;
	control_wait_event(child->control, 0, &first, &child->child);
	child->lender = fork->kind == EVENT_VFORK ? parent : NULL;
	child->is_starting = parent->is_starting;
	int error = process_begin_program(child);
	child->uses_uprobes = parent->uses_uprobes;
	if (error == 0 && parent->points.modules != NULL)
		error = points_inherit(child, parent, fork->fork_time);
	if (error == 0)
		error = returns_inherit(child, parent, fork->tid);
	arm_points(child);
	control_continue(child->control);
	return error;
}

static int follow_child(struct trace_process *parent)
{
	struct proc_trace *trace = parent->trace;
	struct trace_handle handle = { NULL, parent->child.space, parent->child.control };
	struct control_child taken = parent->child;
	parent->child = (struct control_child){ 0 };
	int error = trace->ops->adopt(taken, parent->handle, &handle.handle);
	if (error != 0)
		return error;

	struct trace_process *child;
	error = process_add(trace, parent->family, handle, &child);
	if (error != 0) {
		trace->ops->release(handle.handle, 0);
		return error;
	}
	process_note_failure(child, NULL, start_child(child, parent));
	return 0;
}

/* We may have yet to hear that it has ended. The engines and the client know it by its id alone. */
static void finish_last_owner(struct proc_trace *trace, pid_t pid)
{
	struct trace_process *last = process_find(trace, pid);
	if (last == NULL)
		return;
	if (!process_has_ended(last))
		process_take_event(last, 0);
	process_finish(last);
}

static void on_fork(struct trace_process *process)
{
	struct proc_record record = process_record(process, PROC_RECORD_FORK, process->event.tid,
						   control_last_event(process->control)->fork_time);
	record.child = process->event.child_pid;
	if (process->child.control != NULL) {
		finish_last_owner(process->trace, record.child);
		int error = follow_child(process);
		process_note_failure(process, NULL, error);
		record.is_followed = error == 0;
	}
	trace_give(process->trace, &record);
}

static int act_on(struct trace_process *process, enum event_kind kind)
{
	switch (kind) {
	case EVENT_HOLD:
		return on_hold(process);
	case EVENT_REQUESTED:
		return on_stop(process);
	case EVENT_LOADER:
		return on_loader(process);
	case EVENT_OLD_PROGRAM:
		process_end_program(process, clock_now());
		space_keep_program(process->space, false);
		return 0;
	case EVENT_EXEC:
		return on_exec(process);
	case EVENT_FORK:
	case EVENT_VFORK:
		on_fork(process);
		return 0;
	default:
		return 0;
	}
}

int process_handle_event(struct trace_process *process)
{
	set_has_event(process, false);
	if (process->event.kind == PROC_EVENT_EXIT) {
		process_finish(process);
		return 0;
	}

	enum event_kind kind = control_last_event(process->control)->kind;
	int error = act_on(process, kind);
	if (error < 0 && error != -ESRCH && error != -ESTALE)
		return error;

	/* A thread that has made us give up uprobes stays until the stop, which then resumes all.
	 */
	if ((kind != EVENT_LOADER && kind != EVENT_HOLD) || !process->load_waits)
		control_resume(process->control, 0,
			       kind == EVENT_REQUESTED ? 0 : PROC_RESUME_ALONE);
	return 0;
}
