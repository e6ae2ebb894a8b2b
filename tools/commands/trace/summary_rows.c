/* SPDX-License-Identifier: BSD-2-Clause */
#include "commands/trace/summary_rows.h"

#include <search.h>
#include <string.h>

#define MAX_TABLE_SIZE ((size_t)256 << 20)
#define ROW_OVERHEAD   640 /* at most, with a histogram and a node of the tree */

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
	if (table->draft_stream != NULL)
		fclose(table->draft_stream);
	free(table->draft);
}

FILE *summary_rows_begin(struct summary_rows *table)
{
	if (table->draft_stream == NULL)
		table->draft_stream = must(open_memstream(&table->draft, &table->draft_size));
	rewind(table->draft_stream);
	return table->draft_stream;
}

static void end_string(struct summary_rows *table)
{
	if (putc('\0', table->draft_stream) == EOF || fflush(table->draft_stream) != 0)
		must(NULL);
}

static int compare_keys(const void *a, const void *b)
{
	return strcmp(((const struct summary_row *)a)->key, ((const struct summary_row *)b)->key);
}

struct summary_row *summary_rows_find(struct summary_rows *table)
{
	end_string(table);
	const struct summary_row wanted = { .key = table->draft };
	struct summary_row **known = tfind(&wanted, &table->tree, compare_keys);
	return known != NULL ? *known : NULL;
}

struct summary_row *summary_rows_add(struct summary_rows *table, const struct event_type *type)
{
	end_string(table);
	struct summary_row *row = must(malloc(sizeof(*row) + table->draft_size));
	const char *key = memcpy(row + 1, table->draft, table->draft_size);
	const char *text = key + strlen(key) + 1;
	*row = (struct summary_row){ .key = key, .text = *text != '\0' ? text : key, .type = type };
	must(tsearch(row, &table->tree, compare_keys));
	table->text_size += table->draft_size;

	if (table->count == table->capacity) {
		table->capacity = 2 * table->capacity + 16;
		table->rows = must(
			reallocarray(table->rows, table->capacity, sizeof(struct summary_row *)));
	}
	table->rows[table->count++] = row;
	return row;
}

bool summary_rows_are_full(const struct summary_rows *table)
{
	return table->text_size + table->count * ROW_OVERHEAD >= MAX_TABLE_SIZE;
}

static uint64_t weight(const struct summary_row *row)
{
	return row->latency != NULL ? row->latency->total : row->count;
}

static int compare_rows(const void *left, const void *right)
{
	const struct summary_row *a = *(struct summary_row *const *)left;
	const struct summary_row *b = *(struct summary_row *const *)right;
	return weight(a) != weight(b) ? COMPARE(weight(b), weight(a)) : strcmp(a->text, b->text);
}

void summary_rows_sort(struct summary_rows *table)
{
	if (table->count > 0)
		qsort(table->rows, table->count, sizeof(struct summary_row *), compare_rows);
}
