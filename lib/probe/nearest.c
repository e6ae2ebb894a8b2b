/* SPDX-License-Identifier: BSD-2-Clause */
#include "probe/nearest.h"

#include "base/macros.h"
#include "base/text.h"

enum {
	MAX_EDITS = 3,
	MIN_PART = 4 /* a shorter name is a substring of too many others */
};

static int fold_case(char c)
{
	return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
}

/* Counts insertions, deletions, changes and swaps, but gives up beyond `limit`. */
static size_t count_edits(const char *a, const char *b, size_t limit)
{
	while (*a != '\0' && fold_case(*a) == fold_case(*b)) {
		a++;
		b++;
	}
	if (*a == '\0' || *b == '\0')
		return strlen(a) + strlen(b);
	if (limit == 0)
		return 1;

	size_t best = count_edits(a + 1, b + 1, limit - 1);
	size_t inserted = count_edits(a, b + 1, limit - 1);
	size_t deleted = count_edits(a + 1, b, limit - 1);
	size_t swapped = a[0] == b[1] && a[1] == b[0] ? count_edits(a + 2, b + 2, limit - 1) : best;
	return 1 + MIN(MIN(best, swapped), MIN(inserted, deleted));
}

static bool ranks_before(size_t distance, const char *text, const struct near_name *other)
{
	return distance != other->distance ? distance < other->distance
					   : strcmp(text, other->text) < 0;
}

void nearest_keep(struct nearest *nearest, size_t distance, const char *shown)
{
	if (strlen(shown) >= NEAREST_NAME_SIZE)
		return;
	for (size_t i = 0; i < nearest->count; i++)
		if (strcmp(nearest->names[i].text, shown) == 0)
			return;

	size_t place = nearest->count;
	while (place > 0 && ranks_before(distance, shown, &nearest->names[place - 1]))
		place--;
	if (place == NEAREST_COUNT)
		return;

	nearest->count = MIN(nearest->count + 1, NEAREST_COUNT);
	struct near_name *name = &nearest->names[place];
	memmove(name + 1, name, (nearest->count - place - 1) * sizeof(*name));
	name->distance = distance;
	text_copy(name->text, sizeof(name->text), shown);
}

size_t nearest_distance(const struct nearest *nearest, const char *name)
{
	size_t wanted_length = strnlen(nearest->wanted, NEAREST_NAME_SIZE);
	size_t length = strnlen(name, NEAREST_NAME_SIZE);
	if (wanted_length == NEAREST_NAME_SIZE || length == NEAREST_NAME_SIZE)
		return NOT_NEAR;

	size_t limit = MIN(MAX(wanted_length / 3, 1), MAX_EDITS);
	size_t gap = MAX(length, wanted_length) - MIN(length, wanted_length);
	size_t edits = gap <= limit ? count_edits(nearest->wanted, name, limit) : gap;
	if (edits <= limit)
		return edits;
	bool contains_it = wanted_length >= MIN_PART && strstr(name, nearest->wanted) != NULL;
	return contains_it ? MAX_EDITS + gap : NOT_NEAR;
}

void nearest_offer(struct nearest *nearest, const char *name, const char *shown)
{
	size_t distance = nearest_distance(nearest, name);
	if (distance != NOT_NEAR)
		nearest_keep(nearest, distance, shown);
}

const char *nearest_hint(const struct nearest *nearest, char hint[NEAREST_HINT_SIZE])
{
	char *end = hint;
	*end = '\0';
	for (size_t i = 0; i < nearest->count; i++) {
		bool last = i + 1 == nearest->count;
		end = stpcpy(end, i == 0 ? "; did you mean " : last ? " or " : ", ");
		end = stpcpy(stpcpy(end, nearest->names[i].text), last ? "?" : "");
	}
	return hint;
}
