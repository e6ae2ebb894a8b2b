/* SPDX-License-Identifier: BSD-2-Clause */
#include "dwarf/line_table.h"

#include <inttypes.h>
#include <string.h>

#include "base/error.h"
#include "base/log.h"

struct builder {
	struct line_table *table;
	const struct image *image;
	size_t first_row; /* of the sequence that is being read */
	bool disordered;
};

static int end_sequence(struct builder *builder, uint64_t end)
{
	struct line_table *table = builder->table;
	uint64_t start = table->rows.count > builder->first_row
				 ? table->rows.items[builder->first_row].vaddr
				 : end;
	if (builder->disordered || start >= end || !image_has_code_at(builder->image, start)) {
		builder->disordered = false;
		table->rows.count = builder->first_row;
		return 0;
	}

	builder->first_row = table->rows.count;
	int error = VECTOR_PUSH(&table->sequence_ends, table->rows.count);
	if (error < 0)
		return error;
	return spans_add(&table->sequences, start, end, (uint32_t)(table->sequence_ends.count - 1));
}

static int add_row(void *arg, const struct line_row *row, bool ends_sequence)
{
	struct builder *builder = arg;
	if (ends_sequence)
		return end_sequence(builder, row->vaddr);

	/* Of several rows for one address, the last is the one that describes the instruction. */
	struct line_table *table = builder->table;
	if (table->rows.count > builder->first_row) {
		uint64_t previous = table->rows.items[table->rows.count - 1].vaddr;
		builder->disordered |= row->vaddr < previous;
		if (row->vaddr == previous)
			table->rows.count--;
	}
	return VECTOR_PUSH(&table->rows, *row);
}

int line_table_init(struct line_table *table, const struct units *units, const struct unit *unit)
{
	*table = (struct line_table){ 0 };
	if (unit->line_offset == NO_LINES)
		return 0;

	struct builder builder = { .table = table, .image = units->image };
	int error = line_program_run(&units->main, unit->line_offset, unit->folder, &table->names,
				     add_row, &builder);
	if (error_is_shortage(error)) {
		line_table_deinit(table);
		return error;
	}
	if (error < 0)
		log_line("the unit at %#" PRIx64 " lacks lines: %s", unit->die_offset,
			 error_message());
	spans_seal(&table->sequences);
	return 0;
}

void line_table_deinit(struct line_table *table)
{
	free(table->names.folders.all.items);
	free(table->names.files.all.items);
	free(table->rows.items);
	free(table->sequence_ends.items);
	spans_deinit(&table->sequences);
	*table = (struct line_table){ 0 };
}

const struct line_row *line_table_row_at(const struct line_table *table, uint64_t vaddr)
{
	const struct span *sequence = spans_find(&table->sequences, vaddr);
	if (sequence == NULL)
		return NULL;

	size_t low = sequence->value > 0 ? table->sequence_ends.items[sequence->value - 1] : 0;
	size_t high = table->sequence_ends.items[sequence->value];
	while (high - low > 1) {
		size_t middle = low + (high - low) / 2;
		if (table->rows.items[middle].vaddr <= vaddr)
			low = middle;
		else
			high = middle;
	}
	return &table->rows.items[low];
}

static const char *folder_name(const struct line_table *table, uint64_t folder)
{
	const struct line_files *folders = &table->names.folders;
	return folder < folders->all.count ? folders->all.items[folder].name : NULL;
}

/* Puts `folder` before `*path`, a heap string, unless that is absolute. */
static int prepend(char **path, const char *folder)
{
	if ((*path)[0] == '/' || folder == NULL || folder[0] == '\0')
		return 0;

	char *joined = malloc(strlen(folder) + strlen(*path) + 2);
	if (joined == NULL)
		return fail_memory();
	char *end = stpcpy(joined, folder);
	stpcpy(end[-1] == '/' ? end : stpcpy(end, "/"), *path);
	free(*path);
	*path = joined;
	return 0;
}

static int join_path(const struct line_table *table, struct line_file *file, struct arena *paths)
{
	AUTO_FREE char *path = strdup(file->name);
	int error = path != NULL ? prepend(&path, folder_name(table, file->folder)) : fail_memory();
	if (error == 0 && file->folder != 0)
		error = prepend(&path, folder_name(table, 0));
	if (error < 0)
		return error;
	file->path = arena_copy(paths, path, strlen(path));
	return file->path != NULL ? 0 : fail_memory();
}

int line_table_path(struct line_table *table, uint64_t file, struct arena *paths, const char **path)
{
	*path = NULL;
	if (file >= table->names.files.all.count)
		return 0;

	struct line_file *entry = &table->names.files.all.items[file];
	int error = entry->path == NULL && entry->name != NULL ? join_path(table, entry, paths) : 0;
	*path = entry->path;
	return error;
}

size_t line_table_memory(const struct line_table *table)
{
	return table->rows.capacity * sizeof(struct line_row) +
	       table->names.files.all.capacity * sizeof(struct line_file) +
	       spans_memory(&table->sequences);
}
