/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A JIT's perf map: lines of "START SIZE name", in hexadecimal. A JIT frees code and reuses its
 * addresses, so where lines overlap, the later one wins.
 *
 * To get that from the address index, each line's row starts at the first byte where that line is
 * the latest. Wherever two rows then overlap, the later line's row starts later, and the index
 * picks the row that starts last.
 *
 * If a later line covers a line's first byte, that function has been freed. The rest of its range
 * gets a row without a name, so that an even older line does not show through.
 */
#include "symbols/providers/perf_map.h"

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "symbols/providers/provider.h"

#define MAX_LINE (64 * KIB)

typedef VECTOR(struct perf_map_line) line_vector;

static bool is_blank(char c)
{
	return c == ' ' || c == '\t';
}

static bool parse_field(const char **text, uint64_t *value)
{
	if ((*text)[0] == '0' && ((*text)[1] == 'x' || (*text)[1] == 'X'))
		*text += 2;
	if (!text_parse_hex(text, value) || !is_blank(**text))
		return false;
	while (is_blank(**text))
		++*text;
	return true;
}

/* The line's newline stops every loop here. */
bool perf_map_parse_line(const char *text, const char *end, struct perf_map_line *line)
{
	if ((size_t)(end - text) > MAX_LINE)
		return false;
	while (is_blank(*text))
		text++;
	uint64_t start;
	uint64_t size;
	if (!parse_field(&text, &start) || !parse_field(&text, &size) || size == 0 ||
	    !fits(start, size, UINT64_MAX))
		return false;

	uint32_t length = (uint32_t)(end - text) - (end[-1] == '\r');
	*line = (struct perf_map_line){
		.start = start, .end = start + size, .name = text, .length = length
	};
	return length > 0 && memchr(text, '\0', length) == NULL;
}

static int parse_lines(const char *text, const char *end, line_vector *lines)
{
	size_t skipped = 0;
	for (const char *newline; (newline = memchr(text, '\n', (size_t)(end - text))) != NULL;
	     text = newline + 1) {
		struct perf_map_line line;
		if (!perf_map_parse_line(text, newline, &line))
			skipped++;
		else if (VECTOR_PUSH(lines, line) < 0)
			return -ENOMEM;
	}
	if (skipped > 0)
		log_line("perf map: skipped %zu lines that are malformed, or longer than %zu bytes",
			 skipped, MAX_LINE);
	return 0;
}

static int compare_lines(const void *left, const void *right)
{
	const struct perf_map_line *a = left;
	const struct perf_map_line *b = right;
	return COMPARE(a->start, b->start);
}

/* A heap of lines, with the latest on top. */
static void heap_push(line_vector *heap, struct perf_map_line line)
{
	size_t at = heap->count++;
	for (; at > 0 && heap->items[(at - 1) / 2].name < line.name; at = (at - 1) / 2)
		heap->items[at] = heap->items[(at - 1) / 2];
	heap->items[at] = line;
}

static void heap_pop(line_vector *heap)
{
	struct perf_map_line last = heap->items[--heap->count];
	size_t at = 0;
	for (size_t child; (child = 2 * at + 1) < heap->count; at = child) {
		if (child + 1 < heap->count &&
		    heap->items[child + 1].name > heap->items[child].name)
			child++;
		if (heap->items[child].name < last.name)
			break;
		heap->items[at] = heap->items[child];
	}
	heap->items[at] = last;
}

/* Replaces the lines, which are in address order, with their rows. `covering` has room for all. */
static void sweep(line_vector *lines, line_vector *covering)
{
	size_t rows = 0;
	for (size_t next = 0; next < lines->count || covering->count > 0;) {
		uint64_t at = next < lines->count ? lines->items[next].start : UINT64_MAX;
		if (covering->count > 0)
			at = MIN(at, covering->items[0].end);
		while (next < lines->count && lines->items[next].start == at)
			heap_push(covering, lines->items[next++]);
		while (covering->count > 0 && covering->items[0].end <= at)
			heap_pop(covering);

		struct perf_map_line *latest = &covering->items[0];
		if (covering->count > 0 && !latest->has_row) {
			latest->has_row = true;
			lines->items[rows++] = (struct perf_map_line){
				.start = at,
				.end = latest->end,
				.name = latest->name,
				.length = latest->start == at ? latest->length : 0
			};
		}
	}
	lines->count = rows;
}

static int resolve_overlaps(line_vector *lines)
{
	if (lines->count == 0)
		return 0;

	line_vector covering = { 0 };
	int error = VECTOR_RESERVE(&covering, lines->count);
	if (error == 0) {
		VECTOR_SORT(lines, compare_lines);
		sweep(lines, &covering);
	}
	free(covering.items);
	return error;
}

static int make_table(const line_vector *lines, struct table *table)
{
	size_t strings_size = 1;
	VECTOR_FOR(line, lines)
		strings_size += line->length + 1;

	Elf64_Sym *row;
	int error = table_make_rows(table, lines->count, strings_size, &row);
	if (error == 0)
		error = strtab_init(&table->strings, &table->made_rows, lines->count * sizeof(*row),
				    strings_size, false);
	if (error < 0)
		return error;

	char *strings = (char *)(row + lines->count);
	size_t used = 1;
	VECTOR_FOR(line, lines) {
		*row = perf_map_symbol(line->start, line->end - line->start);
		row++->st_name = (uint32_t)used;
		memcpy(strings + used, line->name, line->length);
		used += line->length + 1;
	}
	table->kind = TABLE_EXTRA;
	return 0;
}

static int open_table(const struct provider_input *input, struct table *table)
{
	if (input->text == NULL)
		return -ENOENT;

	line_vector lines = { 0 };
	int error = parse_lines(input->text, input->text + input->text_size, &lines);
	if (error == 0)
		error = resolve_overlaps(&lines);
	if (error == 0)
		error = make_table(&lines, table);
	free(lines.items);
	return error;
}

const struct provider provider_perf_map = { "perf-map", open_table };
