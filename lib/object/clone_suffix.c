/* SPDX-License-Identifier: BSD-2-Clause */
#include "object/clone_suffix.h"

#include <string.h>

#include "base/error.h"
#include "base/text.h"

static const struct suffix {
	const char *word;
	enum suffix_kind kind;
} suffixes[] = {
	{ ".isra", SUFFIX_CLONE },     { ".constprop", SUFFIX_CLONE },
	{ ".clone", SUFFIX_CLONE },    { ".specialized", SUFFIX_CLONE },
	{ ".argprom", SUFFIX_CLONE },  { ".argelim", SUFFIX_CLONE },
	{ ".part", SUFFIX_TAIL },      { ".cold", SUFFIX_COLD },
	{ ".lto_priv", SUFFIX_WHOLE }, { ".llvm", SUFFIX_WHOLE },
	{ ".__uniq", SUFFIX_WHOLE },   { ".localalias", SUFFIX_WHOLE },
};

/* Moves past a suffix and its numbers. Returns NULL if none is there. */
static const struct suffix *read_suffix(const char **at)
{
	for (const struct suffix *suffix = suffixes; suffix < suffixes + ARRAY_LEN(suffixes);
	     suffix++) {
		if (!text_starts_with(*at, suffix->word))
			continue;
		*at += strlen(suffix->word);
		while (**at == '.' && (*at)[1] >= '0' && (*at)[1] <= '9')
			*at += 1 + strspn(*at + 1, "0123456789");
		return suffix;
	}
	return NULL;
}

enum suffix_kind suffix_kind(const char *name, size_t *stem_length)
{
	for (const char *dot = strchr(name, '.'); dot != NULL;) {
		enum suffix_kind kind = SUFFIX_WHOLE;
		const char *at = dot;
		for (const struct suffix *suffix; (suffix = read_suffix(&at)) != NULL;)
			kind = MAX(kind, suffix->kind);
		if (*at == '\0' && dot > name) {
			if (stem_length != NULL)
				*stem_length = (size_t)(dot - name);
			return kind;
		}
		dot = strchr(MAX(at, dot + 1), '.');
	}
	if (stem_length != NULL)
		*stem_length = strlen(name);
	return SUFFIX_WHOLE;
}

/*
 * A Go program can also hold C code that GCC compiled for cgo. So a suffix counts there only if the
 * object also has the name with fewer suffixes.
 */
int suffix_kind_in(struct object_file *object, const char *name, enum suffix_kind *kind)
{
	size_t stem_length;
	*kind = suffix_kind(name, &stem_length);
	if (*kind == SUFFIX_WHOLE || !image_is_go(object_image(object)))
		return 0;

	AUTO_FREE char *shorter = strdup(name);
	if (shorter == NULL)
		return fail_memory();
	for (char *dot; (dot = strrchr(shorter + stem_length, '.')) != NULL;) {
		*dot = '\0';
		struct symbol stem;
		int error = object_symbol_named(object, shorter, &stem);
		if (error != -ENOENT)
			return error;
	}
	*kind = SUFFIX_WHOLE;
	return 0;
}
