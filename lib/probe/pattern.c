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
struct draft {
	char *text;
	char *glob;
	size_t text_length;
	size_t glob_length;
	char previous; /* the last character but spaces; 0 after a wildcard */
	size_t depth;  /* in parentheses and angle brackets */
	bool wild;
};

static void add_literal(struct draft *draft, char c)
{
	if (strchr("*?[\\", c) != NULL)
		draft->glob[draft->glob_length++] = '\\';
	draft->glob[draft->glob_length++] = c;
	draft->text[draft->text_length++] = c;

	if (c != ' ')
		draft->previous = c;
	if (c == '(' || c == '<')
		draft->depth++;
	else if ((c == ')' || c == '>') && draft->depth > 0)
		draft->depth--;
}

static void add_wildcard(struct draft *draft, const char *wildcard, size_t length)
{
	memcpy(draft->glob + draft->glob_length, wildcard, length);
	memcpy(draft->text + draft->text_length, wildcard, length);
	draft->glob_length += length;
	draft->text_length += length;
	draft->previous = '\0';
	draft->wild = true;
}

static bool draft_ends_with(const struct draft *draft, const char *suffix)
{
	size_t length = strlen(suffix);
	return draft->text_length >= length &&
	       memcmp(draft->text + draft->text_length - length, suffix, length) == 0;
}

static bool star_is_operator(const struct draft *draft)
{
	return draft_ends_with(draft, "::operator") || draft_ends_with(draft, "::operator->") ||
	       (draft_ends_with(draft, "operator") && draft->text_length == strlen("operator"));
}

static bool star_is_pointer(const struct draft *draft, const char *next)
{
	if (draft->depth == 0)
		return false;
	if (draft_ends_with(draft, ".(")) /* Go's main.(*T).f */
		return is_word_char(*next);
	if (draft->previous == '(')
		return text_starts_with(next, ")(") || text_starts_with(next, ") [");

	next += strspn(next, " ");
	bool after_type =
		is_word_char(draft->previous) || draft->previous == '>' || draft->previous == '*';
	return after_type &&
	       ((*next != '\0' && strchr(",()>*&", *next) != NULL) ||
		text_starts_with(next, "const") || text_starts_with(next, "volatile"));
}

static bool bracket_is_literal(const struct draft *draft, const char *open)
{
	static const char *const starts[] = { "[]", "[abi:", "[...]", "[go.shape." };
	for (size_t i = 0; i < ARRAY_LEN(starts); i++)
		if (text_starts_with(open, starts[i]))
			return true;
	return draft_ends_with(draft, " ") || draft_ends_with(draft, "&") ||
	       draft_ends_with(draft, "go.shape.");
}

static size_t wildcard_length(const struct draft *draft, const char *at)
{
	if (*at == '*')
		return star_is_operator(draft) || star_is_pointer(draft, at + 1) ? 0 : 1;
	if (*at != '[' || bracket_is_literal(draft, at))
		return *at == '?' ? 1 : 0;
	const char *end = pattern_bracket_end(at);
	return end != NULL ? (size_t)(end - at) + 1 : 0;
}

static void rewrite(struct draft *draft, const char *at)
{
	while (*at != '\0') {
		size_t length = wildcard_length(draft, at);
		if (length > 0) {
			add_wildcard(draft, at, length);
			at += length;
			continue;
		}
		if (*at == '\\' && at[1] != '\0')
			at++;
		add_literal(draft, *at++);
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

	struct draft draft = { .text = plain, .glob = glob };
	rewrite(&draft, source);
	*pattern = (struct pattern){
		.text = arena_copy(arena, plain, draft.text_length),
		.glob = draft.wild ? arena_copy(arena, glob, draft.glob_length) : NULL,
		.words = arena_copy(arena, words, list_words(plain, words)),
	};
	if (pattern->text == NULL || pattern->words == NULL ||
	    (draft.wild && pattern->glob == NULL))
		return fail_memory();
	return 0;
}

/* Skips spaces, but for one that parts two words. */
static const char *skip_spaces(const char *at, char previous)
{
	const char *next = at + strspn(at, " ");
	return next > at && is_word_char(previous) && is_word_char(*next) ? next - 1 : next;
}

static bool same_but_for_spaces(const char *a, const char *b)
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
		return same_but_for_spaces(pattern->text, name);
	if (pattern_matches_all(pattern))
		return true;
	return pattern_may_match(pattern, name) &&
	       (fnmatch(pattern->glob, name, 0) == 0 || strcmp(pattern->text, name) == 0);
}
