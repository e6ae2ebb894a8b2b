/* SPDX-License-Identifier: BSD-2-Clause */
#include "commands/trace/summary_rows.h"

#include <search.h>
#include <string.h>

static void row_destroy(void *arg)
{
	struct summary_row *row = arg;
	free(row->latency);
	free(row);
}

void summary_rows_deinit(struct summary_rows *table)
{
	tdestroy(table->tree, row_destroy);
	free(table->rows);
	if (table->key_stream != NULL)
		fclose(table->key_stream);
	free(table->key_text);
}

FILE *summary_rows_begin(struct summary_rows *table)
{
	if (table->key_stream == NULL)
		table->key_stream = must(open_memstream(&table->key_text, &table->key_size));
	rewind(table->key_stream);
	return table->key_stream;
}

static int compare_texts(const void *a, const void *b)
{
	return strcmp(((const struct summary_row *)a)->text, ((const struct summary_row *)b)->text);
}

static struct summary_row *add_row(struct summary_rows *table, const struct event_type *type)
{
	struct summary_row *row = must(malloc(sizeof(*row) + table->key_size));
	*row = (struct summary_row){ .text = memcpy(row + 1, table->key_text, table->key_size),
				     .type = type };
	must(tsearch(row, &table->tree, compare_texts));

	if (table->count == table->capacity) {
		table->capacity = 2 * table->capacity + 16;
		table->rows = must(
			reallocarray(table->rows, table->capacity, sizeof(struct summary_row *)));
	}
	table->rows[table->count++] = row;
	return row;
}

struct summary_row *summary_rows_find(struct summary_rows *table, const struct event_type *type)
{
	if (putc('\0', table->key_stream) == EOF || fflush(table->key_stream) != 0)
		must(NULL);
	const struct summary_row key = { .text = table->key_text };
	struct summary_row **known = tfind(&key, &table->tree, compare_texts);
	return known != NULL ? *known : add_row(table, type);
}

static uint64_t weight(const struct summary_row *row)
{
	return row->latency != NULL ? row->latency->total : row->count;
}

static int compare_rows(const void *left, const void *right)
{
	const struct summary_row *a = *(struct summary_row *const *)left;
	const struct summary_row *b = *(struct summary_row *const *)right;
	return weight(a) != weight(b) ? COMPARE(weight(b), weight(a)) : compare_texts(a, b);
}

void summary_rows_sort(struct summary_rows *table)
{
	if (table->count > 0)
		qsort(table->rows, table->count, sizeof(struct summary_row *), compare_rows);
}
