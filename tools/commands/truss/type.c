/* SPDX-License-Identifier: BSD-2-Clause */
#include "commands/truss/type.h"

#include "common/data.h"

#include <limits.h>
#include <string.h>

const struct type type_short = { .size = 2 };
const struct type type_ushort = { .size = 2, .notation = NOTATION_UNSIGNED };
const struct type type_int = { .size = 4 };
const struct type type_uint = { .size = 4, .notation = NOTATION_UNSIGNED };
const struct type type_long = { .size = SIZE_OF_LONG };
const struct type type_ulong = { .size = SIZE_OF_LONG, .notation = NOTATION_UNSIGNED };
const struct type type_int64 = { .size = 8 };
const struct type type_uint64 = { .size = 8, .notation = NOTATION_UNSIGNED };
const struct type type_hex32 = { .size = 4, .notation = NOTATION_HEX };
const struct type type_hex64 = { .size = 8, .notation = NOTATION_HEX };
const struct type type_hex = { .size = SIZE_OF_LONG, .notation = NOTATION_HEX };
const struct type type_size_t = { .size = SIZE_OF_POINTER, .notation = NOTATION_UNSIGNED };
const struct type type_address = NAMED(SIZE_OF_POINTER, NOTATION_HEX, { 0, UINT64_MAX, "NULL" });
const struct type type_id = NAMED(SIZE_OF_ID, NOTATION_UNSIGNED, IS(-1));
const struct type type_int_cell = STRUCT(ELEMENT(type_int));

/* Where a walk through a structure's fields has come to. */
struct layout {
	size_t end;
	size_t alignment;
};

static size_t round_up(size_t size, size_t alignment)
{
	return (size + alignment - 1) & ~(alignment - 1);
}

static size_t stated_size(const struct type *type, const struct data_model *model)
{
	switch (type->size) {
	case SIZE_OF_LONG:
		return model->long_size;
	case SIZE_OF_POINTER:
		return model->pointer_size;
	case SIZE_OF_TIME:
		return model->time_size;
	case SIZE_OF_ID:
		return model->id_size;
	default:
		return (size_t)type->size;
	}
}

static struct layout layout_of(const struct type *type, const struct data_model *model);

/* Adds a field to a layout, and returns its offset. */
static size_t place_field(struct layout *layout, const struct field *field,
			  const struct data_model *model)
{
	struct layout own = layout_of(field->type, model);
	size_t offset = field->offset != 0 ? field->offset : round_up(layout->end, own.alignment);
	if (offset + own.end > layout->end)
		layout->end = offset + own.end;
	if (own.alignment > layout->alignment)
		layout->alignment = own.alignment;
	return offset;
}

static struct layout layout_of(const struct type *type, const struct data_model *model)
{
	size_t size = stated_size(type, model);
	if (type->alignment != 0)
		return (struct layout){ size, type->alignment };
	if (size != 0)
		return (struct layout){ size,
					size < model->max_alignment ? size : model->max_alignment };

	struct layout layout = { .alignment = 1 };
	for (const struct field *field = type->fields; field->type != NULL; field++)
		place_field(&layout, field, model);
	layout.end = round_up(layout.end, layout.alignment);
	return layout;
}

size_t type_size(const struct type *type, const struct data_model *model)
{
	return type->size != 0 ? stated_size(type, model) : layout_of(type, model).end;
}

uint64_t load_number(const unsigned char *bytes, size_t size)
{
	_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the low bytes must come first");
	uint64_t bits = 0;
	while (size-- > 0)
		bits = bits << 8 | bytes[size];
	return bits;
}

static void print_octal(struct output *out, uint64_t bits)
{
	if (bits != 0)
		print_octal(out, bits >> 3);
	text_char(out, (char)('0' + (bits & 7)));
}

static void print_in_notation(struct output *out, enum notation notation, uint64_t bits,
			      size_t size)
{
	uint64_t sign = low_bytes(UINT64_MAX, size) / 2 + 1;
	if (notation == NOTATION_SIGNED)
		text_signed(out, (int64_t)((bits ^ sign) - sign));
	else if (notation == NOTATION_UNSIGNED || bits == 0)
		text_unsigned(out, bits);
	else if (notation == NOTATION_HEX)
		text_hex(out, bits);
	else
		print_octal(out, bits);
}

/* Prints the names that apply, and returns the mask of the bits that they account for. */
static uint64_t print_constants(struct output *out, const struct constant *constant, uint64_t bits,
				size_t size)
{
	uint64_t named = 0;
	for (; constant->name != NULL && named != UINT64_MAX; constant++) {
		if ((constant->mask & named) != 0 ||
		    (bits & constant->mask) != low_bytes(constant->value, size))
			continue;
		if (named != 0)
			text_char(out, '|');
		text_literal(out, constant->name);
		named |= constant->mask;
	}
	return named;
}

void print_number(const struct decoder *decoder, const struct type *type, uint64_t bits)
{
	size_t size = stated_size(type, decoder->model);
	bits = low_bytes(bits, size);
	if (type->print_number != NULL) {
		type->print_number(decoder, bits);
		return;
	}

	uint64_t named = 0;
	if (type->constants != NULL)
		named = print_constants(decoder->out, type->constants, bits, size);
	if (named != 0 && (bits & ~named) == 0)
		return;
	if (named != 0)
		text_char(decoder->out, '|');
	print_in_notation(decoder->out, type->notation, bits & ~named, size);
}

static bool is_array(const struct type *type)
{
	return type->fields->name != NULL && *type->fields->name == '\0';
}

void print_fields(const struct decoder *decoder, const struct type *type,
		  const unsigned char *bytes)
{
	struct layout layout = { .alignment = 1 };
	size_t shown = 0;
	for (const struct field *field = type->fields; field->type != NULL; field++) {
		size_t offset = place_field(&layout, field, decoder->model);
		if (field->name == NULL)
			continue;
		print_separator(decoder, shown++);
		if (!is_array(type)) {
			text_literal(decoder->out, field->name);
			text_char(decoder->out, '=');
		}
		print_object(decoder, field->type, bytes + offset, layout.end - offset);
	}
	if (type->has_more)
		text_literal(decoder->out, ", ...");
}

bool print_object(const struct decoder *decoder, const struct type *type,
		  const unsigned char *bytes, size_t size)
{
	size_t own_size = type_size(type, decoder->model);
	if (type->print_bytes != NULL)
		return type->print_bytes(decoder, bytes, size < own_size ? size : own_size);
	if (size < own_size)
		return false;

	if (type->fields == NULL) {
		print_number(decoder, type, load_number(bytes, own_size));
		return true;
	}
	text_char(decoder->out, is_array(type) ? '[' : '{');
	print_fields(decoder, type, bytes);
	text_char(decoder->out, is_array(type) ? ']' : '}');
	return true;
}

void print_list_end(const struct decoder *decoder, size_t count, enum proc_data_end end)
{
	if (end != PROC_DATA_WHOLE) {
		print_separator(decoder, count);
		text_literal(decoder->out, end == PROC_DATA_CUT ? "..." : "<unreadable>");
	}
	text_char(decoder->out, ']');
}

void print_array(const struct decoder *decoder, const struct type *type,
		 const struct proc_data *data)
{
	size_t size = type_size(type, decoder->model);
	size_t count = 0;
	text_char(decoder->out, '[');
	for (size_t at = 0; at + size <= data->size; at += size) {
		print_separator(decoder, count++);
		print_object(decoder, type, data->bytes + at, size);
	}
	print_list_end(decoder, count, data->end);
}

void print_bits(const struct decoder *decoder, const unsigned char *bytes, size_t count,
		enum proc_data_end end)
{
	size_t shown = 0;
	text_char(decoder->out, '[');
	for (size_t bit = 0; bit < count; bit++) {
		if ((bytes[bit / CHAR_BIT] >> bit % CHAR_BIT & 1) == 0)
			continue;
		print_separator(decoder, shown++);
		text_unsigned(decoder->out, bit);
	}
	print_list_end(decoder, shown, end);
}

void print_quoted(const struct decoder *decoder, const struct proc_data *data)
{
	if (!decoder->out->json) {
		text_data(decoder->out, data);
		return;
	}
	text_data(decoder->escaped, data);
	fflush_unlocked(decoder->escaped->stream);
}

void print_characters(const struct decoder *decoder, const unsigned char *bytes, size_t size)
{
	print_quoted(decoder, &(struct proc_data){ .bytes = bytes,
						   .size = strnlen((const char *)bytes, size) });
}
