/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Reading a trace in batches. Waking a reader would cost a target more than the record does, so a
 * timer paces the reads, and only an event cuts the pause short.
 */
#include <inttypes.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>

#include "base/clock.h"
#include "trace/process.h"
#include "trace/records.h"

#define MAX_READY 64

/* The pause after a batch with records. It doubles with each that has none. */
#define MIN_PAUSE_MS 4

#define CHECK_INTERVAL (NANOSECONDS / 2)

/* Holds of a busy process may come before the stop that we wait for. */
#define MAX_EVENTS_BEFORE_STOP 100000

int stream_init(struct proc_trace *trace)
{
	trace->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	trace->timer_fd = trace->epoll_fd >= 0 ? timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC) : -1;
	if (trace->timer_fd < 0 || epoll_ctl(trace->epoll_fd, EPOLL_CTL_ADD, trace->timer_fd,
					     &(struct epoll_event){ .events = EPOLLIN }) < 0)
		return fail_errno("cannot make the descriptors of a trace");
	return 0;
}

static void set_timer(const struct proc_trace *trace, uint64_t due)
{
	const struct itimerspec once = { .it_value = { (time_t)(due / NANOSECONDS),
						       (long)(due % NANOSECONDS) } };
	timerfd_settime(trace->timer_fd, TFD_TIMER_ABSTIME, &once, NULL);
}

void stream_wake(struct proc_trace *trace)
{
	set_timer(trace, 1);
}

static void visit(struct proc_trace *trace, const struct proc_record *record)
{
	trace->visited++;
	if (trace->visit(trace->visit_arg, record) != 0)
		trace_stop(trace);
}

static void give_warnings(struct proc_trace *trace)
{
	while (warnings_are_due(&trace->warnings)) {
		struct proc_record record = warnings_take(&trace->warnings);
		visit(trace, &record);
	}
}

void trace_give(struct proc_trace *trace, const struct proc_record *record)
{
	if (trace->visit == NULL)
		return;
	give_warnings(trace);
	visit(trace, record);
}

/* The oldest record of all rings, and which has it: NULL stands for the kernel's. */
struct head {
	const struct raw_record *raw;
	struct ring *ring;
};

static struct head oldest_head(const struct proc_trace *trace)
{
	struct head oldest = { trace->kernel != NULL ? kernel_peek(trace->kernel) : NULL, NULL };
	VECTOR_FOR(family, &trace->families) {
		struct ring *ring = &(*family)->recording->ring;
		uint64_t consumed = ring->consumed;
		const struct raw_record *raw =
			ring->written != consumed ? ring_record_at(ring, consumed) : NULL;
		if (raw != NULL && (oldest.raw == NULL || raw->time < oldest.raw->time))
			oldest = (struct head){ raw, ring };
	}
	return oldest;
}

/*
 * A thread may write to two rings. If its later record is from before `until`, its earlier one was
 * complete before we began to look, and so comes first.
 */
static int read_until(struct proc_trace *trace, uint64_t until)
{
	for (struct head head;
	     (head = oldest_head(trace)).raw != NULL && head.raw->time <= until;) {
		int error = records_take_raw(trace, head.raw);
		if (error < 0)
			return error;
		if (head.ring != NULL)
			head.ring->consumed += head.raw->size;
		else
			kernel_consume(trace->kernel);
	}
	return 0;
}

static void report_kernel_losses(struct proc_trace *trace)
{
	uint64_t dropped = trace->kernel != NULL ? kernel_dropped(trace->kernel) : 0;
	if (dropped != trace->dropped)
		warn_of(&trace->warnings, PROC_WARNING_LOSS,
			"the kernel has dropped %" PRIu64 " records so far", dropped);
	trace->dropped = dropped;
	if (trace->places.had_uprobes && places_are_contested(&trace->places))
		warn_of(&trace->warnings, PROC_WARNING_LOSS,
			"another tracer has a uprobe where this trace has a breakpoint, and may "
			"take its hits; a trace by ptrace alone is safe from that");
}

static void look_for_losses(struct proc_trace *trace, uint64_t now)
{
	if (now < trace->check_due)
		return;
	trace->check_due = now + CHECK_INTERVAL;
	report_kernel_losses(trace);
	FOR_EACH_PROCESS(process, trace)
		process_report_mishaps(process, false);
}

/* A command that ended while we let it go would be reaped, and its status lost. */
static void stop_command(struct trace_process *process)
{
	control_stop(process->control);
	for (int i = 0; i < MAX_EVENTS_BEFORE_STOP; i++) {
		process_take_event(process, -1);
		if (process_has_ended(process) ||
		    (process->has_event && control_last_event(process->control)->stops_all))
			return;
	}
}

/* A process that has ended meanwhile gets the rest of its records, which its last one implies. */
static int end_trace(struct proc_trace *trace)
{
	FOR_EACH_PROCESS(process, trace) {
		if (control_is_launched(process->control))
			stop_command(process);
		else
			process_take_event(process, 0);
		if (!process_has_ended(process)) {
			process_report_mishaps(process, true);
			process_remove(process, 0);
		}
	}
	int error = read_until(trace, clock_now());
	if (error < 0)
		return error;
	FOR_EACH_PROCESS(process, trace)
		process_finish(process);
	trace->phase = TRACE_ENDED;
	report_kernel_losses(trace);
	requests_warn_of_unmatched(trace);
	return 0;
}

static int read_batch(struct proc_trace *trace, const struct epoll_event *ready, size_t count)
{
	bool is_last = trace->phase == TRACE_STOPPING;
	for (size_t i = 0; i < count && !is_last; i++)
		if (ready[i].data.ptr != NULL)
			process_take_event(ready[i].data.ptr, 0);

	trace->batch++;
	uint64_t now = clock_now();
	int error = read_until(trace, now);
	while (error == 0 && !TAILQ_EMPTY(&trace->with_events))
		error = process_handle_event(TAILQ_FIRST(&trace->with_events));
	if (error < 0)
		return trace_fail(trace, error);

	syscalls_give_blocked(trace, now);
	look_for_losses(trace, now);
	if (is_last || TAILQ_EMPTY(&trace->processes))
		error = end_trace(trace);
	if (error < 0)
		return trace_fail(trace, error);
	give_warnings(trace);
	trace->pause_ms =
		trace->visited > 0 ? MIN_PAUSE_MS : MIN(2 * trace->pause_ms + 1, MAX_PAUSE_MS);
	set_timer(trace, trace->phase == TRACE_RUNNING ? now + trace->pause_ms * NS_PER_MS : 1);
	return 0;
}

static int read_some(struct proc_trace *trace, int timeout_ms)
{
	uint64_t deadline = clock_now() + (uint64_t)MAX(timeout_ms, 0) * NS_PER_MS;
	for (int left = timeout_ms; trace->phase != TRACE_ENDED;) {
		struct epoll_event ready[MAX_READY];
		int count = epoll_wait(trace->epoll_fd, ready, MAX_READY, left);
		int error = count < 0 ? fail_errno("the wait was cut short")
				      : read_batch(trace, ready, (size_t)count);
		uint64_t now = clock_now();
		if (error < 0 || (trace->phase != TRACE_ENDED &&
				  (trace->visited > 0 || (timeout_ms >= 0 && now >= deadline))))
			return error;
		if (timeout_ms > 0)
			left = (int)((deadline - MIN(now, deadline)) / NS_PER_MS) + 1;
	}
	trace_give(trace, &(struct proc_record){ .kind = PROC_RECORD_END, .time = clock_now() });
	return 0;
}

ssize_t trace_read(struct proc_trace *trace, int timeout_ms, proc_record_f *visitor, void *arg)
{
	if (trace->error != 0)
		return fail(-trace->error, "%s",
			    trace->error_text != NULL ? trace->error_text : "out of memory");
	trace->visit = visitor;
	trace->visit_arg = arg;
	trace->visited = 0;
	int error = read_some(trace, timeout_ms);
	trace->visit = NULL;
	return error < 0 ? error : (ssize_t)trace->visited;
}
