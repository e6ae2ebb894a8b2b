/* SPDX-License-Identifier: BSD-2-Clause */
#include "probe/probe.h"

#include <strings.h>

#include "base/error.h"
#include "base/text.h"

enum {
	MAX_FIELDS = 4
};

struct field {
	const char *start;
	const char *end;
};

struct parser {
	struct probe *probe;
	const char *text;
	enum probe_reading reading;
	struct field fields[MAX_FIELDS];
	size_t count;
};

static int fail_at(const struct parser *parser, const char *at, const char *problem)
{
	return fail(EINVAL, "malformed probe '%.300s': %s at column %td", parser->text, problem,
		    at - parser->text + 1);
}

static bool field_is(struct field field, const char *word)
{
	return (size_t)(field.end - field.start) == strlen(word) &&
	       text_starts_with(field.start, word);
}

/* A field ends at a colon, but not at those of `a::b`, `f[abi:cxx11]` or `{shim:vtable#0}`. */
static int find_field_end(const struct parser *parser, const char *at, const char **end)
{
	for (bool in_braces = false; *at != '\0'; at++) {
		if (*at == '\\') {
			if (at[1] == '\0')
				return fail_at(parser, at, "a backslash escapes nothing");
			at++;
		} else if (*at == '[') {
			const char *close = pattern_bracket_end(at);
			if (close == NULL)
				return fail_at(parser, at, "a '[' is not closed");
			at = close;
		} else if (*at == '{' || *at == '}') {
			in_braces = *at == '{';
		} else if (text_starts_with(at, ":::")) {
			return fail_at(parser, at + 2, "one colon too many");
		} else if (text_starts_with(at, "::")) {
			at++;
		} else if (*at == ':' && !in_braces) {
			break;
		}
	}
	*end = at;
	return 0;
}

static int split(struct parser *parser)
{
	for (const char *at = parser->text;; at++) {
		if (parser->count == MAX_FIELDS)
			return fail_at(parser, at, "one part too many");
		struct field *field = &parser->fields[parser->count++];
		field->start = at;
		int error = find_field_end(parser, at, &field->end);
		if (error < 0 || *field->end == '\0')
			return error;
		at = field->end;
	}
}

static int take(struct parser *parser, struct field field, const char *if_empty,
		struct pattern *pattern)
{
	if (field.start == field.end)
		return fail_at(parser, field.start, if_empty);
	return pattern_init(pattern, field.start, (size_t)(field.end - field.start),
			    &parser->probe->strings);
}

static int take_module(struct parser *parser, struct field field)
{
	return take(parser, field, "expected a module", &parser->probe->module);
}

static int parse_usdt(struct parser *parser)
{
	struct probe *probe = parser->probe;
	const struct field *last = &parser->fields[parser->count - 1];
	probe->type = PROBE_USDT;
	if (parser->count < 3)
		return fail_at(parser, last->end, "expected PROVIDER:NAME");

	int error = parser->count == 4 ? take_module(parser, parser->fields[1]) : 0;
	if (error == 0)
		error = take(parser, last[-1], "expected a provider", &probe->provider);
	return error < 0 ? error : take(parser, *last, "expected a name", &probe->name);
}

/* Returns the first `wanted` that is not escaped, or the field's end. */
static const char *find_char(struct field field, char wanted)
{
	const char *at = field.start;
	while (at < field.end && *at != wanted)
		at += *at == '\\' ? 2 : 1;
	return MIN(at, field.end);
}

/* `field` starts at the '@'. */
static int parse_version(struct parser *parser, struct field field)
{
	struct probe *probe = parser->probe;
	if (field_is(field, "@plt")) {
		probe->type = PROBE_PLT;
		return 0;
	}

	probe->default_version = text_starts_with(field.start, "@@");
	field.start += probe->default_version ? 2 : 1;
	const char *extra = find_char(field, '@');
	if (extra != field.end)
		return fail_at(parser, extra, "one '@' too many");
	return take(parser, field, "expected a version or 'plt'", &probe->version);
}

static int check_parentheses(const struct parser *parser, struct field field)
{
	const char *outermost = NULL;
	size_t depth = 0;
	for (const char *at = field.start; at < field.end; at++) {
		if (*at == '\\')
			at++;
		else if (*at == '(' && depth++ == 0)
			outermost = at;
		else if (*at == ')' && depth-- == 0)
			return fail_at(parser, at, "a ')' closes nothing");
	}
	return depth > 0 ? fail_at(parser, outermost, "a '(' is not closed") : 0;
}

static int parse_name(struct parser *parser, struct field field)
{
	struct field name = { field.start, find_char(field, '@') };
	int error = take(parser, name, "expected a function", &parser->probe->name);
	if (error == 0 && parser->probe->name.glob == NULL)
		error = check_parentheses(parser, name);
	if (error < 0 || name.end == field.end)
		return error;
	return parse_version(parser, (struct field){ name.end, field.end });
}

static bool is_position(struct field field)
{
	return field_is(field, "entry") || field_is(field, "return");
}

static bool is_space(char c)
{
	return c == ' ' || c == '\t' || c == '\r';
}

static struct field trim(struct field field)
{
	while (field.start < field.end && is_space(*field.start))
		field.start++;
	while (field.start < field.end && is_space(field.end[-1]))
		field.end--;
	return field;
}

static bool consists_of(struct field field, const char *characters)
{
	return field.start < field.end &&
	       field.start + strspn(field.start, characters) >= field.end;
}

static bool is_decimal(struct field field)
{
	return consists_of(trim(field), "0123456789");
}

static bool is_hexadecimal(struct field field)
{
	field = trim(field);
	return field.end - field.start > 2 && strncasecmp(field.start, "0x", 2) == 0 &&
	       consists_of((struct field){ field.start + 2, field.end }, "0123456789abcdefABCDEF");
}

/* A leading zero does not mean octal. */
static int take_number(const struct parser *parser, struct field field, uint64_t *number)
{
	*number = strtoull(field.start, NULL, is_decimal(field) ? 10 : 16);
	return *number <= UINT32_MAX ? 0 : fail_at(parser, field.start, "the number is too large");
}

/* Only the last plus can start an offset, so `operator++4` is 4 bytes into `operator+`. */
static const char *find_offset(struct field field)
{
	const char *plus = NULL;
	for (; (field.start = find_char(field, '+')) < field.end; field.start++)
		plus = field.start;
	if (plus == NULL)
		return NULL;
	const struct field number = { plus + 1, field.end };
	return is_decimal(number) || is_hexadecimal(number) ? plus : NULL;
}

static int parse_name_and_offset(struct parser *parser, struct field field)
{
	struct probe *probe = parser->probe;
	const char *plus = parser->reading == PROBE_WITH_NUMBERS ? find_offset(field) : NULL;
	if (plus == NULL)
		return parse_name(parser, field);

	probe->has_number = probe->has_offset = true;
	if (*field.end != '\0')
		return fail_at(parser, field.end + 1, "an offset has no entry or return");
	int error = parse_name(parser, trim((struct field){ field.start, plus }));
	if (error == 0 && probe->type == PROBE_PLT)
		error = fail_at(parser, plus, "a PLT stub takes no offset");
	return error < 0
		       ? error
		       : take_number(parser, (struct field){ plus + 1, field.end }, &probe->offset);
}

/* `index` is that of the LINE's field. */
static int parse_line(struct parser *parser, size_t index)
{
	struct probe *probe = parser->probe;
	const struct field *line = &parser->fields[index];
	probe->type = PROBE_LINE;
	probe->has_number = true;
	if (index + 1 < parser->count)
		return fail_at(parser, line[1].start,
			       is_decimal(line[1]) ? "a line takes no column"
						   : "expected nothing after the line");

	uint64_t number = 0;
	int error = index == 2 ? take_module(parser, parser->fields[0]) : 0;
	if (error == 0)
		error = take(parser, trim(line[-1]), "expected a file", &probe->name);
	if (error == 0)
		error = take_number(parser, *line, &number);
	if (error == 0 && number == 0)
		error = fail_at(parser, line->start, "lines count from 1, not 0");
	probe->line = (uint32_t)number;
	return error;
}

static int parse_function(struct parser *parser)
{
	const struct field *fields = parser->fields;
	size_t count = parser->count;
	if (count > 2 && !is_position(fields[2]))
		return fail_at(parser, fields[2].start, "expected 'entry' or 'return'");
	if (count > 3)
		return fail_at(parser, fields[3].start, "one part too many");
	if (count > 1 && is_position(fields[count - 1]))
		parser->probe->is_return = field_is(fields[--count], "return");

	int error = count == 2 ? take_module(parser, fields[0]) : 0;
	return error < 0 ? error : parse_name_and_offset(parser, fields[count - 1]);
}

int probe_parse(struct probe *probe, const char *text, enum probe_reading reading)
{
	*probe = (struct probe){ 0 };
	struct parser parser = { .probe = probe, .text = text, .reading = reading };
	int error = split(&parser);
	if (error < 0)
		return error;

	if (parser.count > 1 && field_is(parser.fields[0], "usdt"))
		return parse_usdt(&parser);
	if (parser.count > 1 && field_is(parser.fields[0], "syscall") &&
	    !is_position(parser.fields[1]))
		return fail(EINVAL,
			    "'%.300s' has no site: a system call can be traced, but not resolved",
			    text);
	for (size_t i = 1; reading == PROBE_WITH_NUMBERS && i < MIN(parser.count, 3); i++)
		if (is_decimal(parser.fields[i]))
			return parse_line(&parser, i);
	return parse_function(&parser);
}

void probe_deinit(struct probe *probe)
{
	arena_deinit(&probe->strings);
}
