/* SPDX-License-Identifier: BSD-2-Clause */
#include "probe/names.h"

#include "base/error.h"
#include "base/text.h"
#include "object/clone_suffix.h"
#include "symbols/demangle.h"

static void cut(char *from, const char *rest)
{
	memmove(from, rest, strlen(rest) + 1);
}

/* Removes each substring from `start` through the next `end`. Returns whether there was one. */
static bool drop_each(char *name, const char *start, const char *end)
{
	bool dropped = false;
	for (char *from = name; (from = strstr(from, start)) != NULL; dropped = true) {
		const char *rest = strstr(from, end);
		if (rest == NULL)
			break;
		cut(from, rest + strlen(end));
	}
	return dropped;
}

/* Turns C++'s `f<int>` and Rust's `f::<i32>` into `f`. */
static bool drop_last_template_arguments(char *name)
{
	if (!text_ends_with(name, ">") || text_ends_with(name, "operator<=>"))
		return false;
	size_t depth = 0;
	for (char *at = name + strlen(name) - 1; at > name; at--) {
		if (*at == '>' && at[-1] != '-')
			depth++;
		if (*at != '<' || --depth > 0)
			continue;
		while (at > name && (at[-1] == ':' || at[-1] == ' '))
			at--;
		*at = '\0';
		return true;
	}
	return false;
}

/* Returns the '>' that closes the '<' at `open`, or NULL. */
static char *angle_end(char *open)
{
	size_t depth = 0;
	for (char *at = open; *at != '\0'; at++) {
		if (*at == '<')
			depth++;
		else if (*at == '>' && at[-1] != '-' && --depth == 0)
			return at;
	}
	return NULL;
}

/* Turns `<ns::Type>::f`, as Rust's v0 mangling has it, into the source's `ns::Type::f`. */
static bool drop_type_brackets(char *name)
{
	char *end = *name == '<' ? angle_end(name) : NULL;
	if (end == NULL || memmem(name, (size_t)(end - name), " as ", strlen(" as ")) != NULL)
		return false;
	cut(end, end + 1);
	cut(name, name + 1);
	return true;
}

/* Turns `Box<int>::get(List<int>)` into `Box::get(List<int>)`. */
static bool drop_all_template_arguments(char *name)
{
	const char *operator_name = strstr(name, "::operator");
	char *from = name + (*name == '<');
	char *to = from;
	while (*from != '\0' && *from != '(' && from != operator_name) {
		char *end = *from == '<' ? angle_end(from) : NULL;
		if (end != NULL)
			from = end + 1;
		else if (*from != '<')
			*to++ = *from++;
		else
			break;
	}
	cut(to, from);
	return to != from;
}

/* Tries a name, then drops from it, one by one, the parts that nobody writes in a call. */
static bool matches_shortened(const struct pattern *pattern, char *name)
{
	return pattern_matches(pattern, name) ||
	       (drop_each(name, "[abi:", "]") && pattern_matches(pattern, name)) ||
	       (drop_each(name, "(anonymous namespace)", "::") && pattern_matches(pattern, name)) ||
	       (drop_type_brackets(name) && pattern_matches(pattern, name)) ||
	       (drop_last_template_arguments(name) && pattern_matches(pattern, name)) ||
	       (drop_all_template_arguments(name) && pattern_matches(pattern, name));
}

static int matches_demangled(const struct pattern *pattern, const char *name)
{
	AUTO_FREE char *name_only = NULL;
	int error = demangle(name, DEMANGLE_NAME_ONLY, &name_only);
	if (error < 0 || name_only == NULL)
		return error;
	if (strchr(pattern->text, '(') == NULL)
		return matches_shortened(pattern, name_only);

	AUTO_FREE char *full = NULL;
	error = demangle(name, DEMANGLE_FULL, &full);
	if (error < 0 || full == NULL)
		return error;

	/* A template's full name starts with its return type. */
	char *after_type = strstr(full, name_only);
	if (after_type != NULL && after_type > full && pattern_matches(pattern, full))
		return true;
	return matches_shortened(pattern, after_type != NULL ? after_type : full) ||
	       matches_shortened(pattern, name_only);
}

static int matches(const struct pattern *pattern, const char *name)
{
	if (pattern_matches(pattern, name))
		return true;
	if (demangle_applies(name))
		return matches_demangled(pattern, name);
	if (strpbrk(name, "<(") == NULL)
		return false;

	AUTO_FREE char *source_name = strdup(name);
	return source_name != NULL ? matches_shortened(pattern, source_name) : fail_memory();
}

int name_match(const struct pattern *pattern, const char *name)
{
	if (!pattern_may_match(pattern, name))
		return MATCH_NONE;

	size_t stem_length;
	suffix_kind(name, &stem_length);
	bool spells_suffix = strstr(pattern->text, "[clone .") != NULL; /* as demanglers print it */
	if (name[stem_length] == '\0' || spells_suffix) {
		int result = matches(pattern, name);
		return result > 0 ? MATCH_WHOLE : result;
	}
	if (pattern_matches(pattern, name))
		return MATCH_WHOLE;

	AUTO_FREE char *stem = strndup(name, stem_length);
	int result = stem != NULL ? matches(pattern, stem) : fail_memory();
	return result > 0 ? MATCH_STEM : result;
}
