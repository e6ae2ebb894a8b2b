/* SPDX-License-Identifier: BSD-2-Clause */
#include "base/vector.h"

#include <string.h>

#include "base/error.h"

int vector_reserve(void *items_pointer, size_t *capacity, size_t wanted, size_t item_size)
{
	if (wanted <= *capacity)
		return 0;

	size_t grown = MAX(wanted, MAX(*capacity + *capacity / 2, 8));
	void *items;
	memcpy(&items, items_pointer, sizeof(items));
	items = reallocarray(items, grown, item_size);
	if (items == NULL)
		return fail_memory();

	memcpy(items_pointer, &items, sizeof(items));
	*capacity = grown;
	return 0;
}

void vector_sort(void *items, size_t count, size_t item_size,
		 int (*compare)(const void *, const void *))
{
	/* qsort() may not be given the NULL of an empty vector. */
	if (count > 1)
		qsort(items, count, item_size, compare);
}
