/* SPDX-License-Identifier: BSD-2-Clause */
#include "probe/pattern.h"

#include <fnmatch.h>

#include "base/error.h"
#include "base/text.h"

/* The words that a demangler spells out itself, and that a mangled name therefore lacks. */
static const char demangler_words[] =
	"operator new delete co_await sizeof alignof std allocator basic_string basic_istream "
	"basic_ostream basic_iostream char_traits anonymous namespace non virtual covariant return "
	"thunk to TLS init wrapper function for lambda unnamed type default arg transaction clone "
	"abi void bool wchar_t char8_t char16_t char32_t unsigned short long __int128 double "
	"__float128 _Float16 _Complex __vector const volatile restrict decltype nullptr auto "
	"noexcept throw true false closure shim impl as dyn fn mut unsafe extern usize isize "
	"u8 u16 u32 u64 u128 i8 i16 i32 i64 i128 f32 f64";

static bool is_word_char(char c)
{
	return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') ||
	       c == '_';
}

const char *pattern_bracket_end(const char *open)
{
	for (const char *at = open + 1; *at != '\0'; at++) {
		if (*at == ']')
			return at;
		if (*at == '\\' && at[1] != '\0') {
			at++;
		} else if (text_starts_with(at, "[:")) {
			const char *end = at + 2 + strspn(at + 2, "abcdefghijklmnopqrstuvwxyz");
			at = text_starts_with(end, ":]") ? end + 1 : at;
		}
	}
	return NULL;
}

/* A pattern as it is being rewritten, both as a plain name and as a glob. */
struct pattern_builder {
	char *text;
	char *glob;
	size_t text_length;
	size_t glob_length;
	char previous; /* the last character that is not a space; 0 after a wildcard */
	size_t depth;  /* in parentheses and angle brackets */
	bool has_wildcard;
};

static void add_literal(struct pattern_builder *builder, char c)
{
	if (strchr("*?[\\", c) != NULL)
		builder->glob[builder->glob_length++] = '\\';
	builder->glob[builder->glob_length++] = c;
	builder->text[builder->text_length++] = c;

	if (c != ' ')
		builder->previous = c;
	if (c == '(' || c == '<')
		builder->depth++;
	else if ((c == ')' || c == '>') && builder->depth > 0)
		builder->depth--;
}

static void add_wildcard(struct pattern_builder *builder, const char *wildcard, size_t length)
{
	memcpy(builder->glob + builder->glob_length, wildcard, length);
	memcpy(builder->text + builder->text_length, wildcard, length);
	builder->glob_length += length;
	builder->text_length += length;
	builder->previous = '\0';
	builder->has_wildcard = true;
}

static bool text_so_far_ends_with(const struct pattern_builder *builder, const char *suffix)
{
	size_t length = strlen(suffix);
	return builder->text_length >= length &&
	       memcmp(builder->text + builder->text_length - length, suffix, length) == 0;
}

static bool star_is_operator(const struct pattern_builder *builder)
{
	return text_so_far_ends_with(builder, "::operator") ||
	       text_so_far_ends_with(builder, "::operator->") ||
	       (text_so_far_ends_with(builder, "operator") &&
		builder->text_length == strlen("operator"));
}

static bool star_is_pointer(const struct pattern_builder *builder, const char *next)
{
	if (builder->depth == 0)
		return false;
	if (text_so_far_ends_with(builder, ".(")) /* Go's main.(*T).f */
		return is_word_char(*next);
	if (builder->previous == '(')
		return text_starts_with(next, ")(") || text_starts_with(next, ") [");

	next += strspn(next, " ");
	bool after_type = is_word_char(builder->previous) || builder->previous == '>' ||
			  builder->previous == '*';
	return after_type &&
	       ((*next != '\0' && strchr(",()>*&", *next) != NULL) ||
		text_starts_with(next, "const") || text_starts_with(next, "volatile"));
}

static bool bracket_is_literal(const struct pattern_builder *builder, const char *open)
{
	static const char *const starts[] = { "[]", "[abi:", "[...]", "[go.shape." };
	for (size_t i = 0; i < ARRAY_LEN(starts); i++)
		if (text_starts_with(open, starts[i]))
			return true;
	return text_so_far_ends_with(builder, " ") || text_so_far_ends_with(builder, "&") ||
	       text_so_far_ends_with(builder, "go.shape.");
}

static size_t wildcard_length(const struct pattern_builder *builder, const char *at)
{
	if (*at == '*')
		return star_is_operator(builder) || star_is_pointer(builder, at + 1) ? 0 : 1;
	if (*at != '[' || bracket_is_literal(builder, at))
		return *at == '?' ? 1 : 0;
	const char *end = pattern_bracket_end(at);
	return end != NULL ? (size_t)(end - at) + 1 : 0;
}

static void rewrite(struct pattern_builder *builder, const char *at)
{
	while (*at != '\0') {
		size_t length = wildcard_length(builder, at);
		if (length > 0) {
			add_wildcard(builder, at, length);
			at += length;
			continue;
		}
		if (*at == '\\' && at[1] != '\0')
			at++;
		add_literal(builder, *at++);
	}
}

/* Lists the words before any parameters, template arguments or brackets, each terminated. */
static size_t list_words(const char *text, char *words)
{
	size_t used = 0;
	text += *text == '<'; /* Rust's <Type as Trait>::f */
	for (const char *at = text; *at != '\0' && strchr("(<[", *at) == NULL;) {
		if ((unsigned char)*at >= 0x80) /* Rust encodes such names */
			return 0;
		size_t length = 0;
		while (is_word_char(at[length]))
			length++;
		if (length > 0 && *at > '9' &&
		    memmem(demangler_words, strlen(demangler_words), at, length) == NULL) {
			memcpy(words + used, at, length);
			used += length;
			words[used++] = '\0';
		}
		at += MAX(length, 1);
	}
	return used;
}

int pattern_init(struct pattern *pattern, const char *text, size_t length, struct arena *arena)
{
	AUTO_FREE char *source = strndup(text, length);
	AUTO_FREE char *plain = calloc(length + 1, 1);
	AUTO_FREE char *glob = calloc(length + 1, 2);
	AUTO_FREE char *words = calloc(length + 1, 1);
	if (words == NULL || source == NULL || plain == NULL || glob == NULL)
		return fail_memory();

	struct pattern_builder builder = { .text = plain, .glob = glob };
	rewrite(&builder, source);
	*pattern = (struct pattern){
		.text = arena_copy(arena, plain, builder.text_length),
		.glob = builder.has_wildcard ? arena_copy(arena, glob, builder.glob_length) : NULL,
		.words = arena_copy(arena, words, list_words(plain, words)),
	};
	if (pattern->text == NULL || pattern->words == NULL ||
	    (builder.has_wildcard && pattern->glob == NULL))
		return fail_memory();
	return 0;
}

/* Skips spaces, except for one that separates two words. */
static const char *skip_spaces(const char *at, char previous)
{
	const char *next = at + strspn(at, " ");
	return next > at && is_word_char(previous) && is_word_char(*next) ? next - 1 : next;
}

static bool equal_ignoring_spaces(const char *a, const char *b)
{
	for (char previous = '\0';; previous = *a, a++, b++) {
		if (*a == ' ' || *b == ' ') {
			a = skip_spaces(a, previous);
			b = skip_spaces(b, previous);
		}
		if (*a != *b || *a == '\0')
			return *a == *b;
	}
}

bool pattern_may_match(const struct pattern *pattern, const char *name)
{
	for (const char *word = pattern->words; *word != '\0'; word += strlen(word) + 1)
		if (strstr(name, word) == NULL)
			return false;
	return true;
}

const char *pattern_longest_word(const struct pattern *pattern)
{
	const char *longest = pattern->words;
	for (const char *word = longest; *word != '\0'; word += strlen(word) + 1)
		if (strlen(word) > strlen(longest))
			longest = word;
	return longest;
}

bool pattern_matches_all(const struct pattern *pattern)
{
	return pattern->glob != NULL && pattern->glob[strspn(pattern->glob, "*")] == '\0';
}

bool pattern_matches(const struct pattern *pattern, const char *name)
{
	if (pattern->glob == NULL)
		return equal_ignoring_spaces(pattern->text, name);
	if (pattern_matches_all(pattern))
		return true;
	return pattern_may_match(pattern, name) &&
	       (fnmatch(pattern->glob, name, 0) == 0 || strcmp(pattern->text, name) == 0);
}
