/* SPDX-License-Identifier: BSD-2-Clause */
#include "commands/lockstat/rows.h"

#include "commands/lockstat/callers.h"

#include <search.h>
#include <string.h>

/*
 * A program may make locks without end. Beyond this size new ones share a row for each caller, and
 * beyond twice that, one for each kind.
 */
#define MAX_SIZE ((size_t)16 << 20)

static char *copy_string(struct rows *rows, const char *string)
{
	if (string == NULL)
		return NULL;
	rows->size += strlen(string) + 1;
	return must(strdup(string));
}

/* Replaces what a location borrows from its handle with copies, as far as it is printed. */
static void own_location(struct rows *rows, struct proc_location *location)
{
	location->name = copy_string(rows, location->name);
	location->demangled =
		copy_string(rows, location->name != NULL ? location->demangled : NULL);
	if (location->object == NULL)
		return;
	struct proc_object *object = must(malloc(sizeof(*object)));
	*object = (struct proc_object){ .path = copy_string(rows, location->object->path),
					.name = copy_string(rows, location->object->name),
					.build_id = copy_string(rows, location->object->build_id),
					.flags = location->object->flags };
	location->object = object;
	rows->size += sizeof(*object);
}

static void free_owned(const void *pointer)
{
	free((void *)(uintptr_t)pointer);
}

static void free_location(const struct proc_location *location)
{
	free_owned(location->name);
	free_owned(location->demangled);
	if (location->object == NULL)
		return;
	free_owned(location->object->path);
	free_owned(location->object->name);
	free_owned(location->object->build_id);
	free_owned(location->object);
}

static void row_destroy(void *arg)
{
	struct row *row = arg;
	for (size_t i = 0; i < row->key.depth; i++)
		free_location(&row->locations[i]);
	free(row->locations);
	free(row->key.frames);
	lock_name_deinit(&row->lock);
	free(row);
}

void rows_deinit(struct rows *rows)
{
	tdestroy(rows->tree, row_destroy);
	free(rows->items);
}

/* A row starts with its key. */
static int compare_keys(const void *left, const void *right)
{
	const struct row_key *a = left;
	const struct row_key *b = right;
	const uint64_t ours[] = { a->lock_addr, a->kind, (uint64_t)a->pid, a->depth, a->object };
	const uint64_t theirs[] = { b->lock_addr, b->kind, (uint64_t)b->pid, b->depth, b->object };
	int order = 0;
	for (size_t i = 0; order == 0 && i < ARRAY_LEN(ours); i++)
		order = COMPARE(ours[i], theirs[i]);
	for (size_t i = 0; order == 0 && i < a->depth; i++)
		order = COMPARE(a->frames[i].addr, b->frames[i].addr);
	return order;
}

static struct row *look_up(const struct rows *rows, const struct row_key *key)
{
	struct row *const *found = tfind(key, &rows->tree, compare_keys);
	return found != NULL ? *found : NULL;
}

static void name_frames(struct rows *rows, struct row *row, struct proc_handle *handle)
{
	size_t depth = row->key.depth;
	row->locations = must(calloc(depth + 1, sizeof(*row->locations)));
	if (proc_symbolize(handle, row->key.frames, depth, row->locations,
			   sizeof(*row->locations)) != 0)
		exit(complain_of_library());
	for (size_t i = 0; i < depth; i++)
		own_location(rows, &row->locations[i]);
}

static struct row *add(struct rows *rows, const struct row_key *key, struct proc_handle *handle)
{
	struct row *row = must(calloc(1, sizeof(*row)));
	row->key = *key;
	row->key.frames = must(calloc(key->depth + 1, sizeof(*key->frames)));
	memcpy(row->key.frames, key->frames, key->depth * sizeof(*key->frames));
	name_frames(rows, row, handle);
	if (key->pid != 0)
		lock_name_init(&row->lock, handle, key->lock_addr);
	else
		row->lock = (struct lock_name){ PROC_UNKNOWN, NULL, must_format("(others)") };
	rows->size += sizeof(*row) + key->depth * (sizeof(*key->frames) + sizeof(*row->locations));

	if (rows->count == rows->capacity) {
		rows->capacity = 2 * rows->capacity + 16;
		rows->items = must(reallocarray(rows->items, rows->capacity, sizeof(struct row *)));
	}
	rows->items[rows->count++] = row;
	must(tsearch(row, &rows->tree, compare_keys));
	return row;
}

struct row *rows_find(struct rows *rows, const struct proc_record *record, size_t first,
		      enum row_kind kind, uint64_t lock_addr)
{
	struct proc_addr frames[MAX_STACK_DEPTH];
	struct caller caller = caller_find(record, first);
	struct row_key key = { kind, record->pid, lock_addr, (uintptr_t)caller.object, 0, frames };
	for (; key.depth < rows->depth && caller.index + key.depth < record->frame_count;
	     key.depth++)
		frames[key.depth] = record->frames[caller.index + key.depth];

	struct row *row = look_up(rows, &key);
	if (row == NULL && rows->size > MAX_SIZE) {
		rows->has_overflowed = true;
		key.pid = 0;
		key.lock_addr = PROC_UNKNOWN;
		row = look_up(rows, &key);
	}
	if (row == NULL && rows->size > 2 * MAX_SIZE) {
		key.object = key.depth = 0;
		row = look_up(rows, &key);
	}
	return row != NULL ? row : add(rows, &key, record->handle);
}

void row_add(struct row *row, uint64_t ns, bool is_finished)
{
	histogram_add(&row->times, ns);
	row->unfinished += !is_finished;
}

static int compare_totals(const void *left, const void *right)
{
	const struct row *a = *(struct row *const *)left;
	const struct row *b = *(struct row *const *)right;
	int order = COMPARE(b->times.total, a->times.total);
	return order != 0 ? order : compare_keys(a, b);
}

void rows_sort(struct rows *rows)
{
	if (rows->count > 0)
		qsort(rows->items, rows->count, sizeof(struct row *), compare_totals);
}
