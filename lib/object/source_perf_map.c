/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A JIT's perf map: lines of "START SIZE name", in hexadecimal. Code is freed and its place reused,
 * so later lines win. A line whose first byte a later one covers is dead, and is dropped. Wherever
 * two of the rest overlap, the later starts later, so the index's innermost rule picks it.
 */
#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "object/source.h"

#define MAX_LINE (64 * KIB)

/* Any section but the special ones: the rows have no image to look it up in. */
#define JIT_SECTION 1

struct line {
	uint64_t start;
	uint64_t size;
	const char *name; /* in the text, so a later line has a higher pointer */
	size_t length;
};

typedef VECTOR(struct line) line_vector;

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

/* `end` points at the line's newline, which stops every loop here. */
static bool parse_line(const char *text, const char *end, struct line *line)
{
	if ((size_t)(end - text) > MAX_LINE)
		return false;
	while (is_blank(*text))
		text++;
	if (!parse_field(&text, &line->start) || !parse_field(&text, &line->size))
		return false;

	line->name = text;
	line->length = (size_t)(end - text) - (end[-1] == '\r');
	return line->length > 0 && memchr(text, '\0', line->length) == NULL && line->size > 0 &&
	       fits(line->start, line->size, UINT64_MAX);
}

static int parse_lines(const char *text, const char *end, line_vector *lines)
{
	size_t skipped = 0;
	for (const char *newline; (newline = memchr(text, '\n', (size_t)(end - text))) != NULL;
	     text = newline + 1) {
		struct line line;
		if (!parse_line(text, newline, &line))
			skipped++;
		else if (VECTOR_PUSH(lines, line) < 0)
			return -ENOMEM;
	}
	if (skipped > 0)
		log_line("perf map: skipped %zu lines that are malformed, or longer than %zu bytes",
			 skipped, MAX_LINE);
	return 0;
}

/* By address, and at one address the latest first. */
static int compare_lines(const void *left, const void *right)
{
	const struct line *a = left;
	const struct line *b = right;
	return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(b->name, a->name);
}

/* A heap of lines, with the latest on top. */
static void heap_push(line_vector *heap, struct line line)
{
	size_t at = heap->count++;
	for (; at > 0 && heap->items[(at - 1) / 2].name < line.name; at = (at - 1) / 2)
		heap->items[at] = heap->items[(at - 1) / 2];
	heap->items[at] = line;
}

static void heap_pop(line_vector *heap)
{
	struct line last = heap->items[--heap->count];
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

static int drop_dead_lines(line_vector *lines)
{
	line_vector covering = { 0 };
	int error = VECTOR_RESERVE(&covering, lines->count);
	if (error < 0)
		return error;

	VECTOR_SORT(lines, compare_lines);
	size_t kept = 0;
	VECTOR_FOR(line, lines) {
		while (covering.count > 0 &&
		       line->start - covering.items[0].start >= covering.items[0].size)
			heap_pop(&covering);
		heap_push(&covering, *line);
		if (covering.items[0].name == line->name)
			lines->items[kept++] = *line;
	}
	lines->count = kept;
	free(covering.items);
	return 0;
}

static int make_table(const line_vector *lines, struct table *table)
{
	size_t strings_size = 1;
	VECTOR_FOR(line, lines)
		strings_size += line->length + 1;

	Elf64_Sym *row;
	int error = table_make_rows(table, lines->count, strings_size, &row);
	if (error == 0)
		error = strtab_init(&table->strings, &table->own, lines->count * sizeof(*row),
				    strings_size, false);
	if (error < 0)
		return error;

	char *strings = (char *)(row + lines->count);
	size_t used = 1;
	VECTOR_FOR(line, lines) {
		*row++ = (Elf64_Sym){ .st_name = (uint32_t)used,
				      .st_info = ELF64_ST_INFO(STB_GLOBAL, STT_FUNC),
				      .st_shndx = JIT_SECTION,
				      .st_value = line->start,
				      .st_size = line->size };
		memcpy(strings + used, line->name, line->length);
		used += line->length + 1;
	}
	table->kind = TABLE_EXTRA;
	return 0;
}

static int open_table(const struct origin *origin, struct table *table)
{
	if (origin->text == NULL)
		return -ENOENT;

	line_vector lines = { 0 };
	int error = parse_lines(origin->text, origin->text + origin->text_size, &lines);
	if (error == 0)
		error = drop_dead_lines(&lines);
	if (error == 0)
		error = make_table(&lines, table);
	free(lines.items);
	return error;
}

const struct source source_perf_map = { "perf-map", open_table };
