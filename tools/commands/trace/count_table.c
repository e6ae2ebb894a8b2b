/* SPDX-License-Identifier: BSD-2-Clause */
#include "commands/trace/count_table.h"

#include <search.h>
#include <string.h>

void tally_deinit(struct tally *tally)
{
	tdestroy(tally->tree, free);
	free(tally->rows);
	if (tally->draft != NULL)
		fclose(tally->draft);
	free(tally->draft_text);
}

FILE *tally_begin(struct tally *tally)
{
	if (tally->draft == NULL)
		tally->draft = must(open_memstream(&tally->draft_text, &tally->draft_size));
	rewind(tally->draft);
	return tally->draft;
}

static int compare_texts(const void *a, const void *b)
{
	return strcmp(((const struct tally_row *)a)->text, ((const struct tally_row *)b)->text);
}

static struct tally_row *add_row(struct tally *tally, const struct probe *probe)
{
	struct tally_row *row = must(malloc(sizeof(*row) + tally->draft_size));
	*row = (struct tally_row){ .text = memcpy(row + 1, tally->draft_text, tally->draft_size),
				   .probe = probe };
	must(tsearch(row, &tally->tree, compare_texts));

	if (tally->count == tally->capacity) {
		tally->capacity = 2 * tally->capacity + 16;
		tally->rows = must(
			reallocarray(tally->rows, tally->capacity, sizeof(struct tally_row *)));
	}
	tally->rows[tally->count++] = row;
	return row;
}

void tally_add(struct tally *tally, const struct probe *probe, uint64_t count)
{
	if (putc('\0', tally->draft) == EOF || fflush(tally->draft) != 0)
		must(NULL);
	const struct tally_row key = { .text = tally->draft_text };
	struct tally_row **known = tfind(&key, &tally->tree, compare_texts);
	(known != NULL ? *known : add_row(tally, probe))->count += count;
}

static int compare_rows(const void *left, const void *right)
{
	const struct tally_row *a = *(struct tally_row *const *)left;
	const struct tally_row *b = *(struct tally_row *const *)right;
	return a->count != b->count ? COMPARE(b->count, a->count) : compare_texts(a, b);
}

void tally_sort(struct tally *tally)
{
	if (tally->count > 0)
		qsort(tally->rows, tally->count, sizeof(struct tally_row *), compare_rows);
}
