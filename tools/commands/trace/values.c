/* SPDX-License-Identifier: BSD-2-Clause */
#include "commands/trace/values.h"

#include "common/data.h"
#include "common/escape.h"
#include "common/options.h"

#include <ctype.h>
#include <float.h>
#include <math.h>
#include <string.h>

static const char type_letters[] = {
	[PROC_VALUE_HEX] = 'x',	  [PROC_VALUE_SIGNED] = 'd',  [PROC_VALUE_UNSIGNED] = 'u',
	[PROC_VALUE_FLOAT] = 'f', [PROC_VALUE_POINTER] = 'p', [PROC_VALUE_STRING] = 's',
};

static struct value_choice parse_types(const char *text)
{
	struct value_choice choice = { .has_types = true };
	for (const char *at = text;; at++) {
		at += strspn(at, " ");
		const char *letter = memchr(type_letters, *at, sizeof(type_letters));
		if (letter != NULL)
			at += 1 + strspn(at + 1, " ");
		if (letter == NULL || (*at != ',' && *at != '\0'))
			usage_error(
				"'%s' is not a count, 'auto', or a list of the types d, u, x, f, "
				"p and s, such as s,x",
				text);
		if (choice.count == PROC_MAX_VALUES)
			usage_error("-a takes at most %d types", PROC_MAX_VALUES);
		choice.types[choice.count++] = (enum proc_value_type)(letter - type_letters);
		if (*at == '\0')
			return choice;
	}
}

struct value_choice value_choice_parse(const char *text)
{
	if (strcmp(text, "auto") == 0)
		return (struct value_choice){ .count = PROC_MAX_ARGS, .is_auto = true };
	if (!isdigit((unsigned char)text[strspn(text, " ")]))
		return parse_types(text);
	return (struct value_choice){ .count = parse_positive(text, PROC_MAX_ARGS,
							      "a count from 1 to 6") };
}

bool value_has_bits(const struct proc_value *value)
{
	return value->known && value->type != PROC_VALUE_FLOAT && value->type != PROC_VALUE_OPAQUE;
}

static void print_name_part(struct output *out, const char *text)
{
	if (out->json)
		escape_json_bytes(out->stream, text, strlen(text));
	else
		text_name(out, text);
}

void value_print_name(struct output *out, const char *key, const struct proc_location *location)
{
	if (out->json) {
		json_key(out, key);
		text_char(out, '"');
	}
	print_name_part(out, location->object->name);
	text_char(out, '`');
	print_name_part(out, location->demangled);
	if (location->offset != 0) {
		text_char(out, '+');
		text_hex(out, location->offset);
	}
	if (out->json)
		text_char(out, '"');
}

/* Prints a word of ours, which JSON needs to have as a string. */
static void print_word(struct output *out, const char *word)
{
	if (out->json)
		json_string(out, NULL, word);
	else
		text_literal(out, word);
}

static void print_nothing(struct output *out, const char *text)
{
	if (out->json)
		json_null(out, NULL);
	else
		text_literal(out, text);
}

static void begin_number(struct output *out)
{
	if (out->json)
		json_key(out, NULL);
}

static void print_hex(struct output *out, uint64_t bits)
{
	if (out->json)
		json_hex(out, NULL, bits);
	else
		text_hex(out, bits);
}

/* A register that holds an int of -1 mostly has 32 zeroes above it, and few longs look like that.
 */
static int64_t signed_value(const struct proc_value *value)
{
	bool is_int = value->size == 0 && value->bits <= UINT32_MAX;
	return is_int ? (int32_t)value->bits : (int64_t)value->bits;
}

/* Prints the fewest digits that give the same number again. */
static void print_real(struct output *out, const struct proc_value *value)
{
	double real = value->real;
	if (!isfinite(real)) {
		print_word(out, isnan(real) ? "nan" : real < 0 ? "-inf" : "inf");
		return;
	}

	char text[sizeof("-1.2345678901234567e-308")];
	bool is_single = value->size == sizeof(float);
	for (int digits = is_single ? FLT_DIG : DBL_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
		snprintf(text, sizeof(text), "%.*g", digits, real);
		if ((is_single ? (double)strtof(text, NULL) : strtod(text, NULL)) == real)
			break;
	}
	begin_number(out);
	text_literal(out, text);
}

static void print_pointer(struct output *out, struct proc_handle *handle, uint64_t addr)
{
	struct proc_location at;
	if (proc_symbolize(handle, &(struct proc_addr){ .addr = addr }, 1, &at, sizeof(at)) == 0 &&
	    at.name != NULL)
		value_print_name(out, NULL, &at);
	else
		print_hex(out, addr);
}

static void print_string(struct output *out, const struct proc_value *value)
{
	if (value->bits == 0)
		print_nothing(out, "NULL");
	else if (value->data_count == 0)
		print_hex(out, value->bits);
	else if (out->json)
		json_data(out, NULL, value->data[0]);
	else
		text_data(out, value->data[0]);
}

void value_print(struct output *out, struct proc_handle *handle, const struct proc_value *value)
{
	if (!value->known && value->type != PROC_VALUE_OPAQUE) {
		print_nothing(out, "?");
		return;
	}
	switch (value->type) {
	case PROC_VALUE_HEX:
		print_hex(out, value->bits);
		break;
	case PROC_VALUE_SIGNED:
		begin_number(out);
		text_signed(out, signed_value(value));
		break;
	case PROC_VALUE_UNSIGNED:
		begin_number(out);
		text_unsigned(out, value->bits);
		break;
	case PROC_VALUE_FLOAT:
		print_real(out, value);
		break;
	case PROC_VALUE_POINTER:
		print_pointer(out, handle, value->bits);
		break;
	case PROC_VALUE_STRING:
		print_string(out, value);
		break;
	case PROC_VALUE_OPAQUE:
		print_nothing(out, "{...}");
		break;
	}
}
