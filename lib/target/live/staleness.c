/* SPDX-License-Identifier: BSD-2-Clause */
#include "target/live/staleness.h"

#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "target/live/maps.h"
#include "target/live/status.h"

/* Up to here, a scan costs under a millisecond. */
#define FEW_MAPPINGS 1000

/*
 * For this many nanoseconds after a check, no library can have been loaded: from its first mmap(),
 * a dlopen() takes several times as long.
 */
#define CHECK_VALID_NS 5000

/* In a small process, one call asks about this many mappings before it checks all at once. */
#define FEW_QUERIES 8

/* After this many guesses in vain, spend at most 1/RESCAN_TIME_DIVISOR of the time on further ones.
 */
#define FREE_RESCANS	    4
#define RESCAN_TIME_DIVISOR 50

/* Nanoseconds until a page that has been missed before is worth another guess. */
#define SAME_PAGE_RESCAN_NS 10000000

/* When the mappings and gaps of a scan were last found to be right, on clock_now()'s clock. */
struct scan_checks {
	struct baseline baseline;
	uint64_t next_rescan_at;
	_Atomic uint64_t all;
	_Atomic uint64_t parts[]; /* a gap, the first mapping, the next gap, and so on */
};

void staleness_init(struct staleness *staleness, const struct process *process)
{
	struct timespec tick;
	*staleness =
		(struct staleness){ .clock_is_fine = clock_getres(CLOCK_MONOTONIC, &tick) == 0 &&
						     tick.tv_sec == 0 &&
						     tick.tv_nsec <= CHECK_VALID_NS / 10 };
	proc_file_init(&staleness->maps, process, "maps");
	proc_file_init(&staleness->stat, process, "stat");
	proc_file_init(&staleness->statm, process, "statm");
}

void staleness_deinit(struct staleness *staleness)
{
	proc_file_deinit(&staleness->maps);
	proc_file_deinit(&staleness->stat);
	proc_file_deinit(&staleness->statm);
}

/* A thread that has exited shows a size of 0. The faults are those of all threads. */
static int read_counters(int fd, void *arg)
{
	struct baseline *counters = arg;
	char line[STAT_LINE_SIZE];
	ssize_t length = pread(fd, line, sizeof(line) - 1, 0);
	if (length < 0)
		return -errno;

	line[length] = '\0';
	counters->size = stat_number(line, STAT_SIZE);
	counters->faults =
		stat_number(line, STAT_MINOR_FAULTS) + stat_number(line, STAT_MAJOR_FAULTS);
	return counters->size != 0 ? 0 : -ESRCH;
}

/* It is the sixth number, and 0 only for a thread that has exited. */
static int read_data_size(int fd, void *arg)
{
	char line[160] = "";
	if (pread(fd, line, sizeof(line) - 1, 0) < 0)
		return -errno;

	uint64_t *data_size = arg;
	char *at = line;
	for (int i = 0; i < 6; i++)
		*data_size = strtoull(at, &at, 10);
	return *data_size != 0 ? 0 : -ESRCH;
}

/* After a failure a size is 0, which no check agrees with. */
struct baseline staleness_before_scan(const struct staleness *staleness)
{
	struct baseline baseline = { .time = clock_now() };
	proc_file_query_once(&staleness->stat, read_counters, &baseline);
	proc_file_query_once(&staleness->statm, read_data_size, &baseline.data_size);
	return baseline;
}

int staleness_after_scan(struct staleness *staleness, const struct baseline *baseline,
			 const struct mappings *mappings, bool modules_changed,
			 struct scan_checks **result)
{
	struct scan_checks *checks =
		calloc(1, sizeof(*checks) + (2 * mappings->count + 1) * sizeof(checks->all));
	if (checks == NULL)
		return fail_memory();

	uint64_t now = clock_now();
	checks->baseline = *baseline;
	checks->next_rescan_at = now + (now - baseline->time) * RESCAN_TIME_DIVISOR;
	*result = checks;

	if (modules_changed)
		staleness->idle_rescans = 0;
	return 0;
}

static bool is_small(const struct last_scan *scan)
{
	return scan->mappings->count <= FEW_MAPPINGS;
}

/* Whether an earlier check answers for this call. */
static bool is_recent(const struct staleness *staleness, uint64_t checked_at, enum miss_kind kind,
		      struct misses *misses)
{
	if (misses->first_at == 0)
		misses->first_at = clock_now();
	return kind == MISS_OBJECT && staleness->clock_is_fine &&
	       misses->first_at < checked_at + CHECK_VALID_NS;
}

/*
 * Gives the time as of which a check that has just ended counts. That is its end, or it would be
 * out of date at once where system calls are slow. But if it took unusually long, this thread may
 * have been off its processor ever since the kernel answered.
 */
static uint64_t time_of_check(struct staleness *staleness, uint64_t started)
{
	uint64_t took = clock_now() - started;
	uint64_t fastest_check = staleness->fastest_check;
	if (fastest_check == 0 || took < fastest_check)
		staleness->fastest_check = took;
	return started + MIN(took, 4 * fastest_check);
}

/*
 * A guess is a scan of a process whose size is the same. It finds a library that has taken the
 * place of an equally large one. In a busy process every miss would call for one, nearly all in
 * vain.
 */
static bool may_rescan_same_size(struct staleness *staleness, const struct last_scan *scan,
				 uint64_t now)
{
	if (staleness->idle_rescans >= FREE_RESCANS)
		return now >= scan->checks->next_rescan_at;
	staleness->idle_rescans++;
	return true;
}

/*
 * A loader takes all the room for a library first, and maps its writable segment there last. So if
 * a scan fell in between, the rest of the load leaves the process's size as it is, but not this.
 */
static bool data_size_differs(struct staleness *staleness, const struct baseline *then,
			      uint64_t now)
{
	uint64_t size = 0;
	return proc_file_query(&staleness->statm, now, read_data_size, &size) < 0 ||
	       size != then->data_size;
}

/* `in_doubt` says that the miss may be due to a change that takes no page fault. */
static bool check_all(struct staleness *staleness, const struct last_scan *scan,
		      bool may_be_faultless, struct misses *misses)
{
	const struct baseline *then = &scan->checks->baseline;
	struct baseline now = { .time = clock_now() };
	if (proc_file_query(&staleness->stat, now.time, read_counters, &now) < 0 ||
	    now.size != then->size)
		return true;
	if ((may_be_faultless || now.faults != then->faults) &&
	    (may_rescan_same_size(staleness, scan, now.time) ||
	     data_size_differs(staleness, then, now.time)))
		return true;

	scan->checks->all = time_of_check(staleness, now.time);
	misses->all_checked = true;
	return false;
}

bool may_be_stale(struct staleness *staleness, const struct last_scan *scan, enum miss_kind kind,
		  struct misses *misses)
{
	if (kind == MISS_ANY && (is_small(scan) || clock_now() >= scan->checks->next_rescan_at))
		return true;
	if (misses->all_checked || is_recent(staleness, scan->checks->all, kind, misses))
		return false;
	return check_all(staleness, scan, false, misses);
}

/* The mapping of a scan at an address, or else the gap between two. */
struct part {
	uint64_t addr;
	const struct mapping *mapping; /* or NULL */
	struct addr_range gap;
	_Atomic uint64_t *checked_at;
};

static struct part part_at(const struct last_scan *scan, uint64_t addr)
{
	const struct mapping *all = scan->mappings->items;
	size_t next = VECTOR_BOUNDARY(scan->mappings, mapping, mapping->end <= addr);
	uint64_t next_start = next < scan->mappings->count ? all[next].start : UINT64_MAX;
	bool is_mapped = next < scan->mappings->count && addr >= next_start;
	return (struct part){ addr,
			      is_mapped ? &all[next] : NULL,
			      { next > 0 ? all[next - 1].end : 0, next_start },
			      &scan->checks->parts[2 * next + is_mapped] };
}

enum verdict {
	PART_IS_SAME,
	ADDR_IS_SAME, /* something new lies elsewhere in its gap */
	ADDR_HAS_CHANGED
};

static int query_gap(int maps, const struct part *part)
{
	struct mapping found;
	int error = maps_query_from(maps, part->gap.start, &found);
	if (error == -ENOENT || (error == 0 && found.start >= part->gap.end))
		return PART_IS_SAME;
	if (error == 0)
		error = maps_query(maps, part->addr, &found);
	if (error == -ENOENT)
		return ADDR_IS_SAME;
	return error < 0 ? error : ADDR_HAS_CHANGED;
}

static int query_mapping(int maps, const struct mapping *known)
{
	struct mapping now;
	int error = maps_query(maps, known->start, &now);
	if (error < 0 && error != -ENOENT)
		return error;

	/* The kernel lists that page in every process, and has no mapping for it. */
	if (error == -ENOENT)
		return strcmp(known->path, "[vsyscall]") == 0 ? PART_IS_SAME : ADDR_HAS_CHANGED;

	bool same = known->start == now.start && known->end == now.end &&
		    known->flags == now.flags && mapping_same_file(known, &now) &&
		    (now.inode == 0 || known->file_offset == now.file_offset);
	return same ? PART_IS_SAME : ADDR_HAS_CHANGED;
}

static int query_part(int maps, void *arg)
{
	const struct part *part = arg;
	return part->mapping != NULL ? query_mapping(maps, part->mapping) : query_gap(maps, part);
}

/* Gives a verdict, or a negative errno if the kernel does not say. */
static int check_part(struct staleness *staleness, struct part *part)
{
	uint64_t started = clock_now();
	int verdict = proc_file_query(&staleness->maps, started, query_part, part);
	if (verdict == PART_IS_SAME)
		*part->checked_at = time_of_check(staleness, started);
	else if (verdict < 0 && verdict != -ESRCH && !error_is_shortage(verdict))
		staleness->cannot_query = true;
	return verdict;
}

/* The kernel puts no library there. Only an exec gives these addresses a new owner. */
static bool is_heap_or_stack(const struct mapping *mapping)
{
	return mapping != NULL && mapping->path[0] == '[' &&
	       (strcmp(mapping->path, "[heap]") == 0 || strcmp(mapping->path, "[stack]") == 0);
}

/* The loader may have been in the middle of making an object of this file. */
static bool may_be_half_loaded(const struct last_scan *scan, const struct mapping *mapping)
{
	return scan->loader_busy && mapping != NULL && mapping->inode != 0;
}

static bool is_new_page(struct staleness *staleness, uint64_t addr)
{
	uint64_t page = addr / (uint64_t)getpagesize();
	return atomic_exchange(&staleness->last_page, page) != page;
}

bool may_be_stale_at(struct staleness *staleness, const struct last_scan *scan, uint64_t addr,
		     enum miss_kind kind, struct misses *misses)
{
	if (misses->all_checked && kind == MISS_OBJECT)
		return false;

	struct part part = part_at(scan, addr);
	if (kind == MISS_OBJECT && is_heap_or_stack(part.mapping))
		return false;

	bool asks_kernel =
		!staleness->cannot_query && (misses->queries < FEW_QUERIES || !is_small(scan));
	if (asks_kernel) {
		int verdict = PART_IS_SAME;
		if (!is_recent(staleness, *part.checked_at, kind, misses)) {
			misses->queries++;
			verdict = check_part(staleness, &part);
		}
		if (verdict == ADDR_HAS_CHANGED)
			return true;
		if (verdict >= 0 && !may_be_half_loaded(scan, part.mapping))
			return false;
	}

	/* Memory that has only moved leaves the size as it was, and takes no page fault. */
	if (kind != MISS_MAPPING)
		return may_be_stale(staleness, scan, kind, misses);
	bool may_be_faultless = is_new_page(staleness, addr) ||
				clock_now() >= scan->checks->next_rescan_at + SAME_PAGE_RESCAN_NS;
	return check_all(staleness, scan, may_be_faultless, misses);
}
