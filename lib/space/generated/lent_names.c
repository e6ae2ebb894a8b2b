/* SPDX-License-Identifier: BSD-2-Clause */
#include "space/generated/lent_names.h"

#include <search.h>
#include <string.h>

#include "base/error.h"
#include "symbols/demangle.h"

static void free_name(void *pointer)
{
	struct lent_name *name = pointer;
	if (name->demangled != name->raw)
		free(name->demangled);
	free(name);
}

void lent_names_clear(struct lent_names *names)
{
	tdestroy(TAKE(names->tree), free_name);
}

static int compare_names(const void *left, const void *right)
{
	const struct lent_name *a = left;
	const struct lent_name *b = right;
	return COMPARE(a->length, b->length) ?: memcmp(a->raw, b->raw, a->length);
}

int lent_names_add(struct lent_names *names, const char *text, size_t length,
		   const struct lent_name **result)
{
	struct lent_name key = { .raw = text, .length = length };
	struct lent_name **node = tfind(&key, &names->tree, compare_names);
	if (node != NULL) {
		*result = *node;
		return 0;
	}

	struct lent_name *name = calloc(1, sizeof(*name) + length + 1);
	if (name == NULL)
		return fail_memory();
	char *raw = memcpy(name + 1, text, length);
	char *demangled = NULL;
	int error = demangle(raw, DEMANGLE_FULL, &demangled);
	*name = (struct lent_name){ raw, length, demangled ?: raw };
	if (error < 0 || tsearch(name, &names->tree, compare_names) == NULL) {
		free_name(name);
		return fail_memory();
	}
	*result = name;
	return 0;
}
