/* SPDX-License-Identifier: BSD-2-Clause */
#include "target/live/staleness.h"

#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "target/live/maps.h"
#include "target/live/status.h"

/* With up to this many mappings, a scan takes less than a millisecond. */
#define FEW_MAPPINGS 1000

/*
 * A check that no library has been loaded stays valid for this long. From its first mmap(), a
 * dlopen() takes several times as long.
 */
#define CHECK_VALID_NS 5000

/* In a small process, one call asks about this many mappings before it checks all at once. */
#define FEW_QUERIES 8

/*
 * Once this many scans of a process of unchanged size have found nothing new, spend at most
 * 1/RESCAN_TIME_DIVISOR of the time on further ones.
 */
#define FREE_RESCANS	    4
#define RESCAN_TIME_DIVISOR 50

/* How soon a repeated miss on one page may cause another scan. */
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

/*
 * The size of data and stack is the sixth field of statm. It is 0 only for a thread that has
 * exited.
 */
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

/*
 * A size that is not read stays 0, so that every later check of it reports a change. That of the
 * data is checked only once scans are rationed.
 */
struct baseline staleness_before_scan(const struct staleness *staleness)
{
	struct baseline baseline = { .time = clock_now() };
	proc_file_query_once(&staleness->stat, read_counters, &baseline);
	if (staleness->idle_rescans >= FREE_RESCANS)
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
 * Gives the time from which a check that has just ended counts as valid. Its start would be safe,
 * but where system calls are slow the check would expire at once. Its end would be wrong if this
 * thread was preempted after the kernel answered. So take its end, but at most a few usual
 * durations after its start.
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
 * Whether to scan a process that has had page faults, but has kept its size. A library may have
 * replaced an equally large one. But in a busy process every miss would cause such a scan, nearly
 * always for nothing, so they are rationed.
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
 * A loader reserves a library's whole range first, and maps its writable segment last. If a scan
 * fell in between, the rest of the load changes the size of the process's data, but not its total
 * size.
 */
static bool data_size_differs(struct staleness *staleness, const struct baseline *then,
			      uint64_t now)
{
	uint64_t size = 0;
	return proc_file_query(&staleness->statm, now, read_data_size, &size) < 0 ||
	       size != then->data_size;
}

/*
 * Checks the whole process. `may_be_faultless` says that the change may have caused no page fault.
 */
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

	/* The maps of every process list [vsyscall], but PROCMAP_QUERY does not know it. */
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

/* No library is loaded into the heap or the main stack, so a miss there needs no check. */
static bool is_heap_or_stack(const struct mapping *mapping)
{
	return mapping != NULL && mapping->path[0] == '[' &&
	       (strcmp(mapping->path, HEAP_PATH) == 0 || strcmp(mapping->path, STACK_PATH) == 0);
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
