/* SPDX-License-Identifier: BSD-2-Clause */
/* Growing arrays. A zeroed vector is empty, and free(vector.items) releases one. */
#ifndef BASE_VECTOR_H
#define BASE_VECTOR_H

#include <stdlib.h>

#define VECTOR(type)                                                                               \
	struct {                                                                                   \
		__typeof__(type) *items;                                                           \
		size_t count;                                                                      \
		size_t capacity;                                                                   \
	}

/* Makes room for `more` items. Gives 0 or -ENOMEM, as does VECTOR_PUSH. */
#define VECTOR_RESERVE(vector, more)                                                               \
	vector_reserve(&(vector)->items, &(vector)->capacity, (vector)->count + (more),            \
		       sizeof(__typeof__(*(vector)->items)))

#define VECTOR_PUSH(vector, ...)                                                                   \
	({                                                                                         \
		int push_error = VECTOR_RESERVE(vector, 1);                                        \
		if (push_error == 0)                                                               \
			(vector)->items[(vector)->count++] = (__VA_ARGS__);                        \
		push_error;                                                                        \
	})

/* Runs a pointer named `item` over the vector. */
#define VECTOR_FOR(item, vector)                                                                   \
	for (__auto_type(item) = (vector)->items;                                                  \
	     (item) != NULL && (item) < (vector)->items + (vector)->count; (item)++)

#define VECTOR_SORT(vector, compare)                                                               \
	vector_sort((vector)->items, (vector)->count, sizeof(__typeof__(*(vector)->items)), compare)

/* bsearch(): gives a pointer to a matching item, or NULL. */
#define VECTOR_SEARCH(vector, key, compare)                                                        \
	((vector)->count == 0 ? NULL                                                               \
			      : bsearch(key, (vector)->items, (vector)->count,                     \
					sizeof(__typeof__(*(vector)->items)), compare))

/*
 * Binary search: gives the index of the first item for which `is_before` is false, or the count.
 * `is_before` is an expression that uses the pointer `item`. It must be true for all items before
 * some index, and false from there on.
 */
#define VECTOR_BOUNDARY(vector, item, is_before)                                                   \
	ARRAY_BOUNDARY((vector)->items, (vector)->count, item, is_before)

#define ARRAY_BOUNDARY(array, count, item, is_before)                                              \
	({                                                                                         \
		size_t low = 0;                                                                    \
		for (size_t high = (count); low < high;) {                                         \
			size_t middle = (low + high) / 2;                                          \
			__auto_type(item) = &(array)[middle];                                      \
			if (is_before)                                                             \
				low = middle + 1;                                                  \
			else                                                                       \
				high = middle;                                                     \
		}                                                                                  \
		low;                                                                               \
	})

int vector_reserve(void *items_pointer, size_t *capacity, size_t wanted, size_t item_size);
void vector_sort(void *items, size_t count, size_t item_size,
		 int (*compare)(const void *, const void *));

#endif
