/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * An object_file is immutable and a perf map grows. So for the present, the map is held as a stack
 * of layers, each an object made from one range of the file. New lines are merged with the layers
 * below them, until the result is less than half the size of the next. So there are few layers, and
 * each line is parsed a logarithmic number of times.
 *
 * For the past, each line goes into a history, with the times between which it was written.
 */
#include "space/generated/perf_map.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/io.h"
#include "base/log.h"
#include "base/text.h"
#include "symbols/providers/perf_map.h"

#define MAX_MAP_SIZE GIB

/* A file's times are those of the kernel's last tick, and a write takes a while. */
#define MTIME_SLACK (50 * NS_PER_MS)

void perf_map_init(struct perf_map *map, struct target *target)
{
	*map = (struct perf_map){ .target = target, .file = NO_FOLLOWED_FILE };
}

static void keep_layers(struct perf_map *map, size_t count)
{
	while (map->layers.count > count)
		object_release(map->layers.items[--map->layers.count].object);
}

static void drop_lines(struct perf_map *map)
{
	keep_layers(map, 0);
	code_history_clear(&map->history);
	map->checked_at = 0;
	map->is_final = false;
}

void perf_map_forget(struct perf_map *map)
{
	drop_lines(map);
	followed_file_clear(&map->file);
	perf_map_search_reset(&map->search);
}

void perf_map_deinit(struct perf_map *map)
{
	perf_map_forget(map);
	free(map->layers.items);
	module_release(map->module);
}

static void start_over(struct perf_map *map)
{
	drop_lines(map);
	followed_file_start_over(&map->file);
}

static int open_map(struct perf_map *map)
{
	const char *path = map->search.path;
	AUTO_CLOSE int fd = target_open_perf_map(map->target, &map->search);
	map->unlinked = fd < 0;
	if (fd < 0)
		return fd;
	if (map->module == NULL) {
		struct module_spec spec = { .path = path, .flags = PROC_OBJECT_JIT };
		int error = module_create(&spec, &map->module);
		if (error < 0)
			return error;
		map->module->info.symbols_from = "perf-map";
	}

	int is_new = followed_file_adopt(&map->file, take_fd(&fd));
	if (is_new > 0) {
		log_line("generated code: using %s", path);
		drop_lines(map);
	}
	return MIN(is_new, 0);
}

int perf_map_find(struct perf_map *map)
{
	return map->file.is_known ? 0 : open_map(map);
}

/* Reads from `start` to the last newline before `end`. Returns the length, which may be 0. */
static ssize_t read_lines(const struct perf_map *map, uint64_t start, uint64_t end,
			  struct pages *text)
{
	int error = pages_init(text, end - start, PAGES_DENSE);
	if (error < 0)
		return error;
	ssize_t size = io_read_at(map->file.fd, text->bytes, end - start, start);
	const char *newline = size > 0 ? memrchr(text->bytes, '\n', (size_t)size) : NULL;
	return newline != NULL ? newline + 1 - (const char *)text->bytes : 0;
}

/* Replaces the layers from number `kept` on with one that runs to the last newline before `end`. */
static int read_layer(struct perf_map *map, size_t kept, uint64_t end)
{
	uint64_t start =
		kept < map->layers.count ? map->layers.items[kept].start : map->file.consumed;
	CLEANUP(pages_deinit) struct pages text;
	ssize_t length = read_lines(map, start, end, &text);
	if (length <= 0)
		return (int)length;

	struct object_file *object;
	int error = VECTOR_RESERVE(&map->layers, 1);
	if (error == 0)
		error = object_from_perf_map(text.bytes, (size_t)length, &object);
	if (error != 0)
		return error;

	keep_layers(map, kept);
	map->layers.items[map->layers.count++] = (struct map_layer){ object, start };
	followed_file_consume(&map->file, start + (uint64_t)length);
	return 0;
}

static int add_layer(struct perf_map *map, uint64_t end)
{
	size_t kept = map->layers.count;
	for (uint64_t start = map->file.consumed; kept > 0;
	     start = map->layers.items[--kept].start) {
		if (2 * (end - start) < start - map->layers.items[kept - 1].start)
			break;
	}
	return read_layer(map, kept, end);
}

/* The lines that are new came after the last look, and before the file's last change. */
static struct time_range time_of_new_lines(const struct perf_map *map, struct timespec mtime)
{
	struct timespec today;
	clock_gettime(CLOCK_REALTIME, &today);
	uint64_t now = clock_now();
	uint64_t age = clock_nanoseconds(today) - clock_nanoseconds(mtime);
	bool is_plausible = age > MTIME_SLACK && age - MTIME_SLACK < now - map->checked_at;
	return (struct time_range){ map->checked_at, is_plausible ? now - age + MTIME_SLACK : now };
}

static int add_to_history(struct perf_map *map, const struct stat *status)
{
	CLEANUP(pages_deinit) struct pages text;
	ssize_t length = read_lines(map, map->file.consumed, (uint64_t)status->st_size, &text);
	if (length <= 0)
		return (int)length;

	struct time_range made = time_of_new_lines(map, status->st_mtim);
	const char *end = (const char *)text.bytes + length;
	for (const char *at = text.bytes, *newline; at < end; at = newline + 1) {
		newline = memchr(at, '\n', (size_t)(end - at));
		struct perf_map_line line;
		if (!perf_map_parse_line(at, newline, &line))
			continue;
		struct generated_function function = { .start = line.start,
						       .size = line.end - line.start,
						       .name = line.name,
						       .made = made };
		int error = code_history_add(&map->history, &function, line.length);
		if (error < 0)
			return error;
	}
	followed_file_consume(&map->file, map->file.consumed + (uint64_t)length);
	return 0;
}

static int read_growth(struct perf_map *map, const struct stat *status)
{
	uint64_t end = (uint64_t)status->st_size;
	if (end > MAX_MAP_SIZE)
		return -EFBIG;
	if (end <= map->file.consumed)
		return 0;
	if (target_shows_present(map->target))
		return add_layer(map, end);

	int error = add_to_history(map, status);
	if (error < 0)
		start_over(map);
	return error;
}

static int read_changes(struct perf_map *map)
{
	struct followed_file *file = &map->file;
	struct stat status;
	if (file->fd < 0 || fstat(file->fd, &status) < 0 || map->unlinked ||
	    !clock_same(status.st_ctim, file->seen.st_ctim)) {
		/* A map that was deleted or renamed is used until a new one appears. */
		int error = open_map(map);
		if (error_is_shortage(error))
			return error;
		if (file->fd < 0 || fstat(file->fd, &status) < 0)
			return -ENOENT;
	}

	int error = 0;
	if (followed_file_has_changed(file, &status) &&
	    !target_ended_before(map->target, status.st_mtim)) {
		/* Java writes its whole map again each time it is asked to. */
		if (followed_file_was_rewritten(file, &status))
			start_over(map);
		error = read_growth(map, &status);
	}
	if (error == -EFBIG) {
		/* A later line can replace any earlier one, so a part would give wrong names. */
		log_line("%s: no names: it is larger than the limit of 1 GiB or 16,777,216 lines",
			 map->module->info.path);
		start_over(map);
		error = 0;
	}
	if (error == 0)
		file->seen = status;
	return error;
}

static bool has_read_past(const struct perf_map *map)
{
	const struct target *target = map->target;
	return target->has_ended ? map->is_final : target->time < map->checked_at;
}

int perf_map_update(struct perf_map *map)
{
	if (target_shows_present(map->target))
		return read_changes(map);

	if (!has_read_past(map)) {
		uint64_t now = clock_now();
		int error = read_changes(map);
		if (error_is_shortage(error))
			return error;
		/* The lines of a map that could not be opened again may be older than this look. */
		if (error == 0 || !map->file.is_known)
			map->checked_at = now;
		map->is_final = map->target->has_ended;
	}
	return map->file.is_known ? 0 : -ENOENT;
}

/*
 * Unread lines may be from before or after the exec, so they are skipped. If the new program has
 * rewritten the map, all of it is the new program's.
 */
void perf_map_skip_lines(struct perf_map *map)
{
	drop_lines(map);
	struct stat status;
	if (map->file.fd < 0 || fstat(map->file.fd, &status) < 0)
		return;
	if (followed_file_differs(&map->file)) {
		start_over(map);
		return;
	}
	followed_file_consume(&map->file, (uint64_t)status.st_size);
	map->file.seen = status;
}

/* Finds the line at `addr` in the layers from `lowest` up, the newest first. */
static int find_line(const struct perf_map *map, size_t lowest, uint64_t addr,
		     struct symbol *symbol, size_t *layer)
{
	for (*layer = map->layers.count; (*layer)-- > lowest;) {
		int error = object_symbol_at(map->layers.items[*layer].object, addr, symbol);
		if (error != -ENOENT)
			return error;
	}
	return -ENOENT;
}

static int present_function_at(const struct perf_map *map, uint64_t addr,
			       struct generated_function *function)
{
	struct symbol line;
	size_t layer = 0;
	int error = find_line(map, 0, addr, &line, &layer);
	if (error != 0)
		return error;

	/* A line no longer counts once a later one covers its first byte. */
	struct symbol later;
	error = find_line(map, layer + 1, line.elf.st_value, &later, &layer);
	if (error != -ENOENT || line.name[0] == '\0')
		return error < 0 ? error : -ENOENT;

	*function = (struct generated_function){ .start = line.elf.st_value,
						 .size = line.elf.st_size,
						 .name = line.name };
	return 0;
}

int perf_map_function_at(const struct perf_map *map, uint64_t addr,
			 struct generated_function *function)
{
	if (target_shows_present(map->target))
		return present_function_at(map, addr, function);

	const struct generated_function *found =
		code_history_at(&map->history, addr, map->target->time);
	if (found == NULL)
		return -ENOENT;
	*function = *found;
	return 0;
}

int perf_map_snapshot(struct perf_map *map, struct object_file **object)
{
	int error = map->layers.count > 1 ? read_layer(map, 0, map->file.consumed) : 0;
	if (error < 0 || map->layers.count == 0)
		return error_is_shortage(error) ? error : object_from_perf_map("", 0, object);

	*object = object_hold(map->layers.items[0].object);
	return 0;
}
