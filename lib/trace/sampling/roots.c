/* SPDX-License-Identifier: BSD-2-Clause */
#include "trace/sampling/roots.h"

#include <poll.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>

#include "base/error.h"
#include "trace/sampling/refusal.h"

static size_t fds_per_root(const struct roots *roots)
{
	return 2 * roots->events->cpus.count;
}

size_t roots_count(const struct roots *roots)
{
	return roots->fds.count / fds_per_root(roots);
}

void roots_deinit(struct roots *roots)
{
	VECTOR_FOR(fd, &roots->fds)
		close(*fd);
	free(roots->fds.items);
}

/*
 * Closes the events from index `first` to `end`, the samplers of a root first. A close alone would
 * not stop an event whose descriptor the host has left to a child.
 */
static void close_events(struct roots *roots, size_t first, size_t end)
{
	int *fds = roots->fds.items;
	for (size_t i = end; i-- > first;) {
		bool takes_samples = i % fds_per_root(roots) >= roots->events->cpus.count;
		ioctl(fds[i], PERF_EVENT_IOC_DISABLE, 0);
		event_add_totals(fds[i], takes_samples ? &roots->samples : &roots->changes);
		if (i < roots->polled)
			epoll_ctl(roots->epoll_fd, EPOLL_CTL_DEL, fds[i], NULL);
		close(fds[i]);
	}
	if (first < end)
		memmove(fds + first, fds + end, (roots->fds.count - end) * sizeof(*fds));
	roots->fds.count -= end - first;
	if (first == 0)
		roots->polled = 0;
}

/* All samples end before any changes do, so that no sample lacks a change that came before it. */
void roots_truncate(struct roots *roots, size_t count)
{
	if (roots->fds.count == 0)
		return;
	size_t first = count * fds_per_root(roots);
	for (size_t i = first; i < roots->fds.count; i++)
		if (i % fds_per_root(roots) >= roots->events->cpus.count)
			ioctl(roots->fds.items[i], PERF_EVENT_IOC_DISABLE, 0);
	close_events(roots, first, roots->fds.count);
}

static int open_on_each_cpu(struct roots *roots, const struct perf_event_attr *attr, pid_t tid)
{
	VECTOR_FOR(cpu, &roots->events->cpus) {
		bool takes_samples = attr->sample_period != 0;
		int fd = event_open(attr, tid, cpu->number,
				    takes_samples ? &cpu->samples : &cpu->changes);
		if (fd < 0)
			return fd;
		roots->fds.items[roots->fds.count++] = fd;
	}
	return 0;
}

/* The changes come first, so that a child which inherits any samples has all its changes told. */
int roots_add(struct roots *roots, pid_t pid, pid_t tid, bool from_exec)
{
	int error = VECTOR_RESERVE(&roots->fds, fds_per_root(roots));
	if (error < 0)
		return error;

	struct perf_event_attr samples = roots->events->samples;
	samples.disabled = samples.enable_on_exec = from_exec;
	size_t first = roots->fds.count;
	error = open_on_each_cpu(roots, &roots->events->changes, tid);
	if (error == 0)
		error = open_on_each_cpu(roots, &samples, tid);
	if (error == 0)
		return 0;
	close_events(roots, first, roots->fds.count);
	return error == -ESRCH ? error
			       : refusal_of_target(error, pid, tid, roots->events->cpus.count);
}

/* Every heir of a root has the event that was opened first. */
static bool first_has_hung_up(const struct roots *roots)
{
	struct pollfd first = { .fd = roots->fds.items[0] };
	return poll(&first, 1, 0) > 0 && (first.revents & POLLHUP) != 0;
}

int roots_poll_next(struct roots *roots)
{
	while (roots->fds.count > 0 && first_has_hung_up(roots))
		close_events(roots, 0, fds_per_root(roots));

	for (; roots->polled < MIN(roots->fds.count, fds_per_root(roots)); roots->polled++) {
		struct epoll_event wanted = { .events = EPOLLIN | EPOLLET };
		if (epoll_ctl(roots->epoll_fd, EPOLL_CTL_ADD, roots->fds.items[roots->polled],
			      &wanted) < 0)
			return fail_errno("cannot wait for samples");
	}
	return 0;
}
