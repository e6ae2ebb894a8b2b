/* SPDX-License-Identifier: BSD-2-Clause */
#include "probe/derived.h"

#include <string.h>

#include "base/error.h"
#include "object/clone_suffix.h"
#include "probe/names.h"
#include "symbols/demangle.h"

/* The names are concatenated, each with its terminator, so that one memmem() searches them all. */
struct derived {
	VECTOR(char) names;
};

static bool is_derived(const char *name)
{
	if (demangle_applies(name))
		return true;
	size_t stem_length;
	suffix_kind(name, &stem_length);
	return name[stem_length] != '\0';
}

static int add_if_derived(void *arg, const struct symbol *symbol)
{
	struct derived *derived = arg;
	if (!symbol_type_is_function(GELF_ST_TYPE(symbol->elf.st_info)) ||
	    !is_derived(symbol->name))
		return 0;

	size_t size = strlen(symbol->name) + 1;
	int error = VECTOR_RESERVE(&derived->names, size);
	if (error < 0)
		return error;
	memcpy(derived->names.items + derived->names.count, symbol->name, size);
	derived->names.count += size;
	return 0;
}

static void destroy(void *data)
{
	struct derived *derived = data;
	free(derived->names.items);
	free(derived);
}

static int create(struct object_file *object, void **data)
{
	struct derived *derived = calloc(1, sizeof(*derived));
	if (derived == NULL)
		return fail_memory();
	int error = object_each_stored(object, add_if_derived, derived);
	if (error < 0) {
		destroy(derived);
		return error;
	}
	*data = derived;
	return 0;
}

static size_t memory(const void *data)
{
	const struct derived *derived = data;
	return derived->names.capacity;
}

static const struct lazy_part part = { create, destroy, memory };

int derived_each(struct object_file *object, const struct pattern *pattern, symbol_visitor *visit,
		 void *arg)
{
	void *data;
	int error = object_lazy_part(object, &part, &data);
	if (error < 0)
		return error;

	const struct derived *derived = data;
	const char *names = derived->names.items;
	size_t size = derived->names.count;
	const char *word = pattern_longest_word(pattern);
	for (size_t next = 0; next < size;) {
		const char *name = memmem(names + next, size - next, word, strlen(word));
		if (name == NULL)
			break;
		while (name > names + next && name[-1] != '\0')
			name--;
		next = (size_t)(name - names) + strlen(name) + 1;

		int result = name_match(pattern, name);
		if (result > MATCH_NONE)
			result = object_each_named(object, name, visit, arg);
		if (result != 0 && result != -ENOENT)
			return result;
	}
	return 0;
}
