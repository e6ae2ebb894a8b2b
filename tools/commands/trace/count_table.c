/* SPDX-License-Identifier: BSD-2-Clause */
#include "commands/trace/count_table.h"

#include <search.h>
#include <string.h>

void count_table_deinit(struct count_table *table)
{
	tdestroy(table->tree, free);
	free(table->rows);
	if (table->key_stream != NULL)
		fclose(table->key_stream);
	free(table->key_text);
}

FILE *count_table_begin(struct count_table *table)
{
	if (table->key_stream == NULL)
		table->key_stream = must(open_memstream(&table->key_text, &table->key_size));
	rewind(table->key_stream);
	return table->key_stream;
}

static int compare_texts(const void *a, const void *b)
{
	return strcmp(((const struct count_row *)a)->text, ((const struct count_row *)b)->text);
}

static struct count_row *add_row(struct count_table *table, const struct probe *probe)
{
	struct count_row *row = must(malloc(sizeof(*row) + table->key_size));
	*row = (struct count_row){ .text = memcpy(row + 1, table->key_text, table->key_size),
				   .probe = probe };
	must(tsearch(row, &table->tree, compare_texts));

	if (table->count == table->capacity) {
		table->capacity = 2 * table->capacity + 16;
		table->rows = must(
			reallocarray(table->rows, table->capacity, sizeof(struct count_row *)));
	}
	table->rows[table->count++] = row;
	return row;
}

void count_table_add(struct count_table *table, const struct probe *probe, uint64_t count)
{
	if (putc('\0', table->key_stream) == EOF || fflush(table->key_stream) != 0)
		must(NULL);
	const struct count_row key = { .text = table->key_text };
	struct count_row **known = tfind(&key, &table->tree, compare_texts);
	(known != NULL ? *known : add_row(table, probe))->count += count;
}

static int compare_rows(const void *left, const void *right)
{
	const struct count_row *a = *(struct count_row *const *)left;
	const struct count_row *b = *(struct count_row *const *)right;
	return a->count != b->count ? COMPARE(b->count, a->count) : compare_texts(a, b);
}

void count_table_sort(struct count_table *table)
{
	if (table->count > 0)
		qsort(table->rows, table->count, sizeof(struct count_row *), compare_rows);
}
