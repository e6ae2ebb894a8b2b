/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * An object_file is immutable and a perf map grows. So the map is held as a stack of layers, each
 * an object made from one range of the file. New lines are merged with the layers below them, until
 * the result is less than half the size of the next. So there are few layers, and each line is
 * parsed a logarithmic number of times.
 */
#include "space/jit.h"

#include <search.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/fork.h"
#include "base/io.h"
#include "base/lock.h"
#include "base/log.h"
#include "base/text.h"
#include "symbols/demangle.h"

#define MAX_MAP_SIZE GIB
#define SAMPLE_SIZE  (2 * KIB)

struct jit_layer {
	struct object_file *object;
	uint64_t start; /* in the file; it runs to the next layer's start */
};

struct kept_name {
	const char *raw;
	char *demangled; /* or NULL */
};

struct jit {
	struct target *target;
	struct lock lock;
	atomic_int fd; /* or -1 */
	struct perf_map_search search;
	struct module *module;
	struct stat seen;
	bool unlinked;	   /* its path no longer leads to it, so a new map may come */
	uint64_t consumed; /* the end of the last whole line */
	char *sample;	   /* the start and end of that part, to notice a rewrite */
	VECTOR(struct jit_layer) layers;
	void *names; /* tsearch() tree of the names given to clients */
};

int jit_create(struct target *target, struct jit **jit)
{
	*jit = malloc(sizeof(**jit));
	if (*jit == NULL)
		return fail_memory();
	**jit = (struct jit){ .target = target, .fd = -1 };
	return 0;
}

static void keep_layers(struct jit *jit, size_t count)
{
	while (jit->layers.count > count)
		object_release(jit->layers.items[--jit->layers.count].object);
}

static void free_name(void *name)
{
	free(((struct kept_name *)name)->demangled);
	free(name);
}

void jit_destroy(struct jit *jit)
{
	if (jit == NULL)
		return;
	cleanup_close(&(int){ jit->fd });
	if (lock_is_held(&jit->lock))
		return;

	keep_layers(jit, 0);
	free(jit->layers.items);
	free(jit->sample);
	tdestroy(jit->names, free_name);
	module_release(jit->module);
	free(jit);
}

static void start_over(struct jit *jit)
{
	keep_layers(jit, 0);
	jit->consumed = 0;
	jit->seen = (struct stat){ .st_dev = jit->seen.st_dev, .st_ino = jit->seen.st_ino };
}

static int open_map(struct jit *jit)
{
	const char *path = jit->search.path;
	AUTO_CLOSE int fd = target_open_perf_map(jit->target, &jit->search);
	struct stat status;
	jit->unlinked = fd < 0;
	if (fd < 0)
		return fd;
	if (fstat(fd, &status) < 0)
		return -ENOENT;
	if (jit->fd >= 0 && status.st_ino == jit->seen.st_ino && status.st_dev == jit->seen.st_dev)
		return 0;

	jit->sample = jit->sample ?: malloc(2 * SAMPLE_SIZE);
	if (jit->sample == NULL)
		return fail_memory();
	if (jit->module == NULL) {
		struct module_spec spec = { .path = path, .flags = PROC_OBJECT_JIT };
		int error = module_create(&spec, &jit->module);
		if (error < 0)
			return error;
		jit->module->info.symbols_from = "perf-map";
	}
	log_line("generated code: using %s", path);
	jit->seen = status;
	start_over(jit);
	fork_wait_if_under_way();
	fd = atomic_exchange(&jit->fd, fd);
	return 0;
}

/* Reads the first and the last bytes of what has been consumed. */
static void take_sample(const struct jit *jit, char bytes[2 * SAMPLE_SIZE])
{
	size_t size = MIN(jit->consumed, SAMPLE_SIZE);
	memset(bytes, 0, 2 * SAMPLE_SIZE);
	io_read_at(jit->fd, bytes, size, 0);
	io_read_at(jit->fd, bytes + size, size, jit->consumed - size);
}

static bool sample_differs(const struct jit *jit)
{
	char bytes[2 * SAMPLE_SIZE];
	take_sample(jit, bytes);
	return memcmp(bytes, jit->sample, sizeof(bytes)) != 0;
}

/* Replaces the layers from number `kept` on with one that runs to the last newline before `end`. */
static int read_layer(struct jit *jit, size_t kept, uint64_t end)
{
	uint64_t start = kept < jit->layers.count ? jit->layers.items[kept].start : jit->consumed;
	CLEANUP(pages_deinit) struct pages text;
	int error = pages_init(&text, end - start, PAGES_DENSE);
	if (error == 0)
		error = VECTOR_RESERVE(&jit->layers, 1);
	if (error < 0)
		return error;

	ssize_t size = io_read_at(jit->fd, text.bytes, end - start, start);
	const char *newline = size > 0 ? memrchr(text.bytes, '\n', (size_t)size) : NULL;
	if (newline == NULL)
		return 0;

	struct object_file *object;
	size_t length = (size_t)(newline + 1 - (const char *)text.bytes);
	error = object_from_perf_map(text.bytes, length, &object);
	if (error < 0)
		return error;

	keep_layers(jit, kept);
	jit->layers.items[jit->layers.count++] = (struct jit_layer){ object, start };
	jit->consumed = start + length;
	take_sample(jit, jit->sample);
	return 0;
}

static int read_growth(struct jit *jit, uint64_t end)
{
	size_t kept = jit->layers.count;
	for (uint64_t start = jit->consumed; kept > 0; start = jit->layers.items[--kept].start) {
		if (2 * (end - start) < start - jit->layers.items[kept - 1].start)
			break;
	}
	return end > jit->consumed ? read_layer(jit, kept, end) : 0;
}

/* Java writes its whole map again each time it is asked to. */
static bool was_rewritten(const struct jit *jit, const struct stat *status)
{
	return jit->consumed > 0 && (status->st_size <= jit->seen.st_size || sample_differs(jit));
}

static int read_changes(struct jit *jit)
{
	struct stat status;
	if (jit->fd < 0 || fstat(jit->fd, &status) < 0 || jit->unlinked ||
	    !clock_same(status.st_ctim, jit->seen.st_ctim)) {
		/* A map that was deleted or renamed is used until a new one appears. */
		int error = open_map(jit);
		if (error_is_shortage(error))
			return error;
		if (jit->fd < 0 || fstat(jit->fd, &status) < 0)
			return -ENOENT;
	}
	if (status.st_size == jit->seen.st_size && clock_same(status.st_mtim, jit->seen.st_mtim)) {
		jit->seen = status;
		return 0;
	}

	/* A later line can replace any earlier one, so a part of a map would give wrong names. */
	bool too_large = (uint64_t)status.st_size > MAX_MAP_SIZE;
	if (too_large)
		log_line("%s: no names: it is larger than the limit of 1 GiB",
			 jit->module->info.path);
	if (too_large || was_rewritten(jit, &status))
		start_over(jit);

	int error = too_large ? 0 : read_growth(jit, (uint64_t)status.st_size);
	if (error == 0)
		jit->seen = status;
	return error;
}

static bool has_room_for_code(const struct layout *layout)
{
	VECTOR_FOR(mapping, &layout->mappings) {
		if ((mapping->flags & MA_EXEC) && mapping->path[0] != '[' &&
		    layout_module_at(layout, mapping->start) == NULL)
			return true;
	}
	return false;
}

int jit_open_map(struct jit *jit, const struct layout *layout)
{
	LOCK_OR_FAIL(&jit->lock);
	perf_map_search_reset(&jit->search);
	int error = jit->fd < 0 && has_room_for_code(layout) ? open_map(jit) : 0;
	return error == -ENOENT ? 0 : error;
}

/*
 * Unread lines may be from before or after the exec, so they are skipped. If the new program has
 * rewritten the map, all of it is the new program's.
 */
int jit_reset(struct jit *jit)
{
	LOCK_OR_FAIL(&jit->lock);
	keep_layers(jit, 0);
	struct stat status;
	if (jit->fd < 0 || fstat(jit->fd, &status) < 0)
		return 0;
	if (jit->consumed > 0 && sample_differs(jit)) {
		start_over(jit);
		return 0;
	}
	jit->consumed = (uint64_t)status.st_size;
	take_sample(jit, jit->sample);
	jit->seen = status;
	return 0;
}

int jit_close_files(struct jit *jit)
{
	LOCK_OR_FAIL(&jit->lock);
	cleanup_close(&(int){ atomic_exchange(&jit->fd, -1) });
	start_over(jit);
	perf_map_search_reset(&jit->search);
	return 0;
}

int jit_release_names(struct jit *jit)
{
	LOCK_OR_FAIL(&jit->lock);
	tdestroy(jit->names, free_name);
	jit->names = NULL;
	return 0;
}

int jit_module(struct jit *jit, struct module **module)
{
	LOCK_OR_FAIL(&jit->lock);
	int error = jit->fd < 0 ? open_map(jit) : 0;
	*module = jit->module;
	return error;
}

/* Finds the line at `addr` in the layers from `lowest` up, the newest first. */
static int find_line(struct jit *jit, size_t lowest, uint64_t addr, struct symbol *symbol,
		     size_t *layer)
{
	for (*layer = jit->layers.count; (*layer)-- > lowest;) {
		int error = object_symbol_at(jit->layers.items[*layer].object, addr, symbol);
		if (error != -ENOENT)
			return error;
	}
	return -ENOENT;
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(((const struct kept_name *)a)->raw, ((const struct kept_name *)b)->raw);
}

static int keep_name(struct jit *jit, const char *raw, struct jit_symbol *symbol)
{
	struct kept_name **node =
		tfind(&(struct kept_name){ .raw = raw }, &jit->names, compare_names);
	if (node == NULL) {
		size_t size = strlen(raw) + 1;
		struct kept_name *name = calloc(1, sizeof(*name) + size);
		if (name == NULL)
			return fail_memory();

		name->raw = memcpy(name + 1, raw, size);
		if (demangle(raw, DEMANGLE_FULL, &name->demangled) == 0)
			node = tsearch(name, &jit->names, compare_names);
		if (node == NULL) {
			free_name(name);
			return fail_memory();
		}
	}
	symbol->name = (*node)->raw;
	symbol->demangled = (*node)->demangled != NULL ? (*node)->demangled : (*node)->raw;
	return 0;
}

bool jit_is_likely_absent(const struct jit *jit)
{
	return jit->fd < 0 && perf_map_search_failed_lately(&jit->search);
}

int jit_update(struct jit *jit)
{
	LOCK_OR_FAIL(&jit->lock);
	return read_changes(jit);
}

int jit_symbol_at(struct jit *jit, uint64_t addr, struct jit_symbol *symbol)
{
	if (jit->fd < 0)
		return -ENOENT;

	LOCK_OR_FAIL(&jit->lock);
	struct symbol line;
	size_t layer = 0;
	int error = find_line(jit, 0, addr, &line, &layer);
	if (error != 0)
		return error;

	/* A line no longer counts once a later one covers its first byte. */
	struct symbol later;
	error = find_line(jit, layer + 1, line.elf.st_value, &later, &layer);
	if (error != -ENOENT || line.name[0] == '\0')
		return error < 0 ? error : -ENOENT;

	*symbol = (struct jit_symbol){ .module = jit->module, .elf = line.elf };
	return keep_name(jit, line.name, symbol);
}

int jit_snapshot(struct jit *jit, struct object_file **object)
{
	LOCK_OR_FAIL(&jit->lock);
	int error = read_changes(jit);
	if (error == 0 && jit->layers.count > 1)
		error = read_layer(jit, 0, jit->consumed);
	if (error < 0 || jit->layers.count == 0)
		return error_is_shortage(error) ? error : object_from_perf_map("", 0, object);

	*object = object_hold(jit->layers.items[0].object);
	return 0;
}
