/* SPDX-License-Identifier: BSD-2-Clause */
#include "trace/sampling/events.h"

#include <fcntl.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "base/error.h"
#include "target/live/process.h"
#include "trace/sampling/perf_sample.h"
#include "trace/sampling/refusal.h"

#define DEFAULT_HERTZ 999

/* The kernel's timer for the CPU clock fires no more often. */
#define MAX_HERTZ 100000

#define MAX_STACK_SIZE (MAX_RECORD_SIZE - sizeof(uint64_t))

/* The rings of samples. By default the largest lasts for half a second without a reader. */
#define MAX_RING_SIZE  (32 * MIB)
#define MAX_TOTAL_SIZE (256 * MIB)
#define MEMORY_SHARE   32 /* all together take no more than this part of the machine's */
#define MIN_RING_SIZE  (128 * KIB)

#define MIN_CHANGES_SIZE (64 * KIB)
#define MAX_CHANGES_SIZE MIB

/* All events that share a ring must have the same clock. */
static const struct perf_event_attr plain_event = {
	.type = PERF_TYPE_SOFTWARE,
	.size = sizeof(plain_event),
	.config = PERF_COUNT_SW_DUMMY,
	.exclude_kernel = true,
	.exclude_hv = true,
	.use_clockid = true,
	.clockid = CLOCK_MONOTONIC,
};

static int open_event(const struct perf_event_attr *attr, pid_t tid, int cpu)
{
	/* The kernel writes to an `attr` that it finds too large. */
	struct perf_event_attr copy = *attr;
	long fd = syscall(SYS_perf_event_open, &copy, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
	return fd >= 0 ? (int)fd : -errno;
}

int event_open(const struct perf_event_attr *attr, pid_t tid, int cpu, const struct perf_ring *ring)
{
	AUTO_CLOSE int fd = open_event(attr, tid, cpu);
	if (fd >= 0 && ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) < 0)
		return -errno;
	return take_fd(&fd);
}

void event_add_totals(int fd, struct event_totals *totals)
{
	struct event_totals own = { 0 };
	if (read(fd, &own, sizeof(own)) > 0) {
		totals->nanoseconds += own.nanoseconds;
		totals->lost_records += own.lost_records;
	}
}

static void describe_events(struct events *events, unsigned hertz, size_t stack_size)
{
	struct perf_event_attr *changes = &events->changes;
	*changes = plain_event;
	changes->inherit = true;
	changes->read_format = PERF_FORMAT_LOST;
	changes->sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME;

	struct perf_event_attr *samples = &events->samples;
	*samples = *changes;
	samples->config = PERF_COUNT_SW_CPU_CLOCK;
	samples->sample_period = NANOSECONDS / hertz;
	samples->sample_type |= PERF_SAMPLE_ID | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER |
				PERF_SAMPLE_STACK_USER;
	samples->sample_regs_user = perf_sample_regs_mask();
	samples->sample_stack_user = (uint32_t)align_up(stack_size, sizeof(uint64_t));
	samples->exclude_kernel = false;
	samples->exclude_callchain_user = true;

	changes->sample_id_all = true;
	changes->mmap = changes->mmap2 = changes->build_id = true;
	changes->comm = changes->comm_exec = changes->task = true;
}

static int try_on_host(const struct perf_event_attr *attr)
{
	struct perf_event_attr idle = *attr;
	idle.disabled = true;
	idle.inherit = false;
	AUTO_CLOSE int fd = open_event(&idle, 0, -1);
	return MIN(fd, 0);
}

/* Gives up what the kernel is too old for, or does not allow. */
static int adapt_events(struct events *events)
{
	int error = try_on_host(&events->changes);
	if (error == -EINVAL) { /* before Linux 6.0 */
		events->changes.read_format = events->samples.read_format = 0;
		error = try_on_host(&events->changes);
	}
	if (error == -EINVAL) { /* before Linux 5.12 */
		events->changes.build_id = false;
		error = try_on_host(&events->changes);
	}
	if (error < 0)
		return refusal_of_host(error);

	error = try_on_host(&events->samples);
	if (error == -EACCES || error == -EPERM) {
		events->samples.exclude_kernel = true;
		events->samples.sample_type &= ~(uint64_t)PERF_SAMPLE_CALLCHAIN;
		error = try_on_host(&events->samples);
	}
	return error < 0 ? refusal_of_host(error) : 0;
}

/* Returns the number after that of the last processor. The kernel lists ranges, as in "0-3,8". */
static int cpu_limit(void)
{
	char list[4 * KIB];
	ssize_t length =
		process_read_file(AT_FDCWD, "/sys/devices/system/cpu/present", list, sizeof(list));
	if (length <= 0)
		return (int)sysconf(_SC_NPROCESSORS_CONF);
	while (length > 0 && strchr(",-", list[length - 1]) == NULL)
		length--;
	return (int)strtol(list + length, NULL, 10) + 1;
}

/* A thread's cpuset may change, and an offline processor may come back, so all are listed. */
static int list_cpus(struct events *events)
{
	int error = 0;
	for (int number = 0, limit = cpu_limit(); error == 0 && number < limit; number++)
		error = VECTOR_PUSH(
			&events->cpus,
			(struct cpu){ .number = number, .samples.fd = -1, .changes.fd = -1 });
	return error;
}

/* A ring belongs to an idle event of our own thread, so that it depends on no target. */
static int create_ring(struct perf_ring *ring, int cpu, size_t size)
{
	struct perf_event_attr owner = plain_event;
	owner.disabled = true;
	owner.watermark = true;
	owner.wakeup_watermark = (uint32_t)(size / 4);
	int fd = open_event(&owner, 0, cpu);
	return fd >= 0 ? perf_ring_init(ring, fd, size) : fd;
}

static size_t changes_size(size_t samples_size)
{
	return MIN(MAX(samples_size / 16, MIN_CHANGES_SIZE), MAX_CHANGES_SIZE);
}

static int create_rings(struct events *events, size_t size)
{
	VECTOR_FOR(cpu, &events->cpus) {
		int error = create_ring(&cpu->samples, cpu->number, size);
		if (error == 0)
			error = create_ring(&cpu->changes, cpu->number, changes_size(size));
		if (error < 0)
			return error;
	}
	return 0;
}

static void destroy_rings(struct events *events, bool is_mapped)
{
	VECTOR_FOR(cpu, &events->cpus) {
		perf_ring_deinit(&cpu->samples, is_mapped);
		perf_ring_deinit(&cpu->changes, is_mapped);
	}
}

/* What a user may lock depends on that user's other processes, so it is found by trying. */
static int create_largest_rings(struct events *events)
{
	size_t memory = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)getpagesize();
	size_t total = MIN(MAX_TOTAL_SIZE, memory / MEMORY_SHARE);
	size_t size = MAX_RING_SIZE;
	while (size > MIN_RING_SIZE && size * events->cpus.count > total)
		size /= 2;

	int error = create_rings(events, size);
	while ((error == -EPERM || error == -ENOMEM) && size > MIN_RING_SIZE) {
		destroy_rings(events, true);
		size /= 2;
		error = create_rings(events, size);
	}
	if (error == -EMFILE)
		return refusal_of_host(error);
	return error < 0 ? refusal_of_rings(error, size + changes_size(size)) : 0;
}

static int choose_hertz(unsigned *hertz)
{
	long limit = perf_setting("max_sample_rate", MAX_HERTZ);
	if (*hertz == 0)
		*hertz = (unsigned)MAX(MIN(DEFAULT_HERTZ, limit), 1);
	if (*hertz > limit)
		return fail(EINVAL,
			    "cannot sample at %u Hz, as kernel.perf_event_max_sample_rate is %ld; "
			    "choose a lower rate, or raise that with sysctl",
			    *hertz, limit);
	if (*hertz > MAX_HERTZ)
		return fail(EINVAL, "cannot sample at %u Hz: the CPU clock allows %d at most",
			    *hertz, MAX_HERTZ);
	return 0;
}

/*
 * The kernel copies only as much as the stack has, so a large copy costs the target little. But it
 * takes the whole size from the ring, which must outlast the reader's first look at a large file.
 * With 8 KiB, up to an eighth of the stacks of python3, redis and gcc are cut; with 32 KiB, 1%.
 */
static size_t default_stack_size(size_t ring_size)
{
	return ring_size >= 16 * MIB ? MAX_STACK_SIZE : MIN(MAX(ring_size / 64, 8 * KIB), 32 * KIB);
}

int events_init(struct events *events, unsigned hertz, size_t stack_size)
{
	*events = (struct events){ 0 };
	if (stack_size > MAX_STACK_SIZE)
		return fail(EINVAL, "the kernel copies at most %zu bytes of a stack",
			    MAX_STACK_SIZE);
	int error = choose_hertz(&hertz);
	if (error == 0)
		error = refusal_of_clock();
	if (error < 0)
		return error;

	describe_events(events, hertz, stack_size);
	error = adapt_events(events);
	if (error == 0)
		error = list_cpus(events);
	if (error == 0)
		error = create_largest_rings(events);
	if (error == 0 && stack_size == 0)
		events->samples.sample_stack_user =
			(uint32_t)default_stack_size(events->cpus.items[0].samples.size);
	return error;
}

void events_deinit(struct events *events, bool is_mapped)
{
	destroy_rings(events, is_mapped);
	free(events->cpus.items);
}
