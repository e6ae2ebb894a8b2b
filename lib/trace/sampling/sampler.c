/* SPDX-License-Identifier: BSD-2-Clause */
#include "trace/sampling/sampler.h"

#include <stdio.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>

#include "base/clock.h"
#include "base/fork.h"
#include "trace/sampling/attach.h"
#include "trace/sampling/changes.h"
#include "trace/sampling/refusal.h"
#include "trace/sampling/samples.h"

/*
 * A change should be read before its file is deleted, as that of a short-lived program soon may be.
 * But to have each change wake the reader makes a loop of execs a fifth slower. So a timer does it,
 * which ticks faster for a while after a file was mapped for the first time.
 */
#define QUIET_TICK (10 * NS_PER_MS)
#define BUSY_TICK  (2 * NS_PER_MS)
#define BUSY_TIME  (400 * NS_PER_MS)

/* Between ticks the target empties the processor's caches, so samples are cheaper many at a time.
 */
#define BATCH_INTERVAL (100 * NS_PER_MS)

/* A sample is dated before it is written, and a virtual processor may be paused in between. */
#define MAX_WRITE_DELAY (500 * NS_PER_MS)

#define TIDY_INTERVAL (250 * NS_PER_MS)

/* Makes the descriptor unreadable until then, and readable from then on. */
static void tick_after(const struct proc_sampler *sampler, uint64_t delay)
{
	struct itimerspec once = { .it_value.tv_nsec = (long)delay };
	timerfd_settime(sampler->timer_fd, 0, &once, NULL);
}

static int init_waiting(struct proc_sampler *sampler)
{
	struct epoll_event wanted = { .events = EPOLLIN };
	if ((sampler->roots.epoll_fd = epoll_create1(EPOLL_CLOEXEC)) < 0 ||
	    (sampler->timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK)) < 0 ||
	    epoll_ctl(sampler->roots.epoll_fd, EPOLL_CTL_ADD, sampler->timer_fd, &wanted) < 0)
		return fail_errno("cannot wait for samples");
	tick_after(sampler, QUIET_TICK);
	return 0;
}

static int init_names(struct proc_sampler *sampler, const struct proc_options *files)
{
	struct proc_recording_options options = { .size = sizeof(options),
						  .flags = PROC_RECORDING_MONOTONIC,
						  .files = files };
	sampler->recording = proc_recording_create(&options);
	if (sampler->recording == NULL)
		return -errno;
	if (sampler->events.samples.exclude_kernel) {
		refusal_of_kernel(sampler->kernel_problem, sizeof(sampler->kernel_problem));
		return 0;
	}

	sampler->kernel = proc_open_kernel(NULL, files);
	int error = shortage_if(sampler->kernel == NULL);
	if (sampler->kernel == NULL)
		snprintf(sampler->kernel_problem, sizeof(sampler->kernel_problem),
			 "frames in the kernel are not named: %s", error_message());
	return error;
}

int sampler_create(const struct proc_sampler_options *options, struct proc_sampler **created)
{
	struct proc_sampler *sampler = calloc(1, sizeof(*sampler));
	if (sampler == NULL)
		return fail_memory();
	sampler->host = getpid();
	sampler->generation = fork_generation();
	sampler->timer_fd = -1;
	sampler->lost_from = NEVER;
	sampler->roots = (struct roots){ .events = &sampler->events, .epoll_fd = -1 };

	int error = events_init(&sampler->events, options->hertz, options->stack_size);
	sampler->threads.cpu_count = sampler->events.cpus.count;
	if (error == 0)
		error = init_waiting(sampler);
	if (error == 0)
		error = init_names(sampler, options->files);
	if (error < 0)
		sampler_destroy(sampler);
	else
		*created = sampler;
	return error;
}

bool sampler_is_inherited(const struct proc_sampler *sampler)
{
	return sampler->generation != fork_generation() || sampler->host != getpid();
}

void sampler_destroy(struct proc_sampler *sampler)
{
	if (sampler == NULL)
		return;
	bool is_own = !sampler_is_inherited(sampler);
	if (is_own)
		roots_truncate(&sampler->roots, 0);
	roots_deinit(&sampler->roots);
	events_deinit(&sampler->events, is_own);
	cleanup_close(&sampler->roots.epoll_fd);
	cleanup_close(&sampler->timer_fd);
	thread_table_deinit(&sampler->threads);
	backlog_deinit(&sampler->backlog);
	proc_recording_destroy(sampler->recording);
	proc_free(sampler->kernel);
	free(sampler->doubtful_pids.items);
	free(sampler);
}

void sampler_stop(struct proc_sampler *sampler)
{
	if (sampler->phase != SAMPLER_RUNNING)
		return;
	roots_truncate(&sampler->roots, 0);
	sampler->phase = SAMPLER_DRAINING;
	tick_after(sampler, 1);
}

void sampler_give(struct proc_sampler *sampler, const struct proc_sample *sample)
{
	sampler->counts.samples++;
	if (sampler->visit(sampler->visit_arg, sample) != 0) {
		sampler->is_interrupted = true;
		sampler_stop(sampler);
	}
}

/*
 * To poll a perf event clears its readiness, and the client may have polled. So it does not matter
 * what was ready: each read looks at everything. A signal just ends the wait.
 */
static void wait_for_work(const struct proc_sampler *sampler, int timeout_ms)
{
	struct epoll_event ready[64];
	epoll_wait(sampler->roots.epoll_fd, ready, ARRAY_LEN(ready), timeout_ms);
	bool is_busy = clock_now() < sampler->new_file_at + BUSY_TIME;
	tick_after(sampler, is_busy ? BUSY_TICK : QUIET_TICK);
}

static int follow_processes(struct proc_sampler *sampler, int timeout_ms)
{
	int error = roots_poll_next(&sampler->roots);
	if (error == 0 && roots_count(&sampler->roots) > 0) {
		wait_for_work(sampler, timeout_ms);
		error = attach_doubtful(sampler);
	}
	if (error == 0)
		error = roots_poll_next(&sampler->roots);
	if (error == 0 && roots_count(&sampler->roots) == 0)
		sampler_stop(sampler);
	return error;
}

/* Fixes the ends of the rings of samples, and returns whether it is time to read them. */
static bool has_batch(struct proc_sampler *sampler, uint64_t now)
{
	bool is_due =
		sampler->phase != SAMPLER_RUNNING || now >= sampler->batch_at + BATCH_INTERVAL;
	VECTOR_FOR(cpu, &sampler->events.cpus) {
		struct perf_ring *ring = &cpu->samples;
		is_due |= perf_ring_refresh(ring) && ring->end - ring->position >= ring->size / 8;
	}
	return is_due;
}

/*
 * A change is written before any thread can run in what it has changed. So once the ends of the
 * samples are fixed, one reading of the changes has all that those samples depend on.
 */
static int read_rings(struct proc_sampler *sampler)
{
	uint64_t now = clock_now();
	bool is_due = has_batch(sampler, now);
	int error = changes_read(sampler);
	if (error < 0 || !is_due)
		return error;

	sampler->batch_at = now;
	error = samples_read(sampler);
	if (error == 0 && !sampler->is_interrupted)
		sampler->read_until = now - MIN(now, MAX_WRITE_DELAY);
	return error;
}

/* Frees what no later sample can need. */
static int tidy(struct proc_sampler *sampler)
{
	sampler->tidied_at = sampler->read_until;
	int error = backlog_release(sampler, false);
	if (error < 0)
		return error;
	thread_table_forget(&sampler->threads, sampler->read_until);
	return shortage_if(proc_recording_forget(sampler->recording, sampler->read_until) < 0);
}

static int read_batch(struct proc_sampler *sampler, int timeout_ms)
{
	int error = sampler->phase == SAMPLER_RUNNING ? follow_processes(sampler, timeout_ms) : 0;
	bool is_last = sampler->phase == SAMPLER_DRAINING;
	if (error == 0)
		error = read_rings(sampler);
	if (error < 0 || sampler->is_interrupted)
		return error;
	if (!is_last)
		return sampler->read_until >= sampler->tidied_at + TIDY_INTERVAL ? tidy(sampler)
										 : 0;

	error = backlog_release(sampler, true);
	if (error == 0 && !sampler->is_interrupted)
		sampler->phase = SAMPLER_ENDED;
	return error;
}

int sampler_read(struct proc_sampler *sampler, int timeout_ms, proc_sample_f *visit, void *arg)
{
	if (sampler->phase == SAMPLER_ENDED)
		return 0;
	sampler->visit = visit;
	sampler->visit_arg = arg;
	sampler->is_interrupted = false;
	int error = read_batch(sampler, timeout_ms);
	sampler->visit = NULL;
	return error < 0 ? error : sampler->phase != SAMPLER_ENDED;
}

/*
 * A ring reports a loss only with its next record, and there may be none. The events' own counts
 * have every loss, but are read only as they are closed.
 */
struct proc_sampler_status sampler_status(const struct proc_sampler *sampler)
{
	struct proc_sampler_status status = sampler->counts;
	status.size = sizeof(status);
	status.lost_samples = MAX(status.lost_samples, sampler->roots.samples.lost_records);
	status.lost_changes = MAX(status.lost_changes, sampler->roots.changes.lost_records);
	status.stack_size = sampler->events.samples.sample_stack_user;
	status.kernel_problem = sampler->kernel_problem[0] != '\0' ? sampler->kernel_problem : NULL;

	status.waiting = backlog_count(&sampler->backlog);
	status.detached = sampler->threads.detached;
	VECTOR_FOR(thread, &sampler->threads.all)
		status.detached += thread_was_detached(*thread);
	bool is_counted = sampler->phase == SAMPLER_ENDED && !sampler->has_duplicates;
	uint64_t spent = sampler->roots.samples.nanoseconds;
	status.cpu_time = is_counted ? spent - MIN(spent, sampler->time_in_attaches) : PROC_UNKNOWN;
	return status;
}
