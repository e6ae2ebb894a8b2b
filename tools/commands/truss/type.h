/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Types describe the numbers and structures that pass between a program and the kernel, and how
 * they are printed. They are constant. One type serves all ABIs: a data model supplies the sizes.
 */
#ifndef TOOLS_TRUSS_TYPE_H
#define TOOLS_TRUSS_TYPE_H

#include "common/output.h"

/* All sizes are in bytes. */
struct data_model {
	uint8_t long_size; /* the kernel's long, which fills a register */
	uint8_t pointer_size;
	uint8_t time_size;
	uint8_t id_size; /* of a uid or gid */
	uint8_t max_alignment;
};

/* A type's `size` is a number of bytes, or one of these. */
enum {
	SIZE_OF_LONG = -1,
	SIZE_OF_POINTER = -2,
	SIZE_OF_TIME = -3,
	SIZE_OF_ID = -4
};

enum notation {
	NOTATION_SIGNED,
	NOTATION_UNSIGNED,
	NOTATION_HEX,
	NOTATION_OCTAL
};

/* It names a number whose bits under `mask` are `value`. A list ends with a NULL name. */
struct constant {
	uint64_t value;
	uint64_t mask;
	const char *name;
};

/* A field lies at its natural place after the one before, unless it has an offset. */
struct field {
	const char *name; /* "" for a member of an array; NULL if it is not shown */
	const struct type *type;
	size_t offset;
};

/* Where decoded text goes. In JSON it lands inside a string, which the caller opens and closes. */
struct decoder {
	struct output *out;
	struct output *escaped; /* writes to `out`, with a backslash before each " and \ */
	const struct data_model *model;
};

struct type {
	int size;	   /* 0 for a structure that ends with its last field */
	uint8_t alignment; /* 0 for the natural one */

	/* A number. The bits that no constant names are printed in `notation`. */
	enum notation notation;
	const struct constant *constants;
	void (*print_number)(const struct decoder *decoder, uint64_t bits);

	/* A structure. Its list of fields ends with a NULL type. */
	const struct field *fields;
	bool has_more;			   /* some fields are left out */
	const struct type *before_success; /* stands in while the kernel has yet to fill it */

	/* Anything else. Returns false, having printed nothing, if there are too few bytes. */
	bool (*print_bytes)(const struct decoder *decoder, const unsigned char *bytes, size_t size);
};

/* clang-format off */
#define IS(name)	  { (uint64_t)(name), UINT64_MAX, #name }
#define BIT(name)	  { (uint64_t)(name), (uint64_t)(name), #name }
#define UNDER(mask, name) { (uint64_t)(name), (uint64_t)(mask), #name }

#define NAMED(size_, notation_, ...) \
	{ .size = (size_), .notation = (notation_), \
	  .constants = (const struct constant[]){ __VA_ARGS__, { 0 } } }
#define ENUM(...)  NAMED(4, NOTATION_SIGNED, __VA_ARGS__)
#define FLAGS(...) NAMED(4, NOTATION_HEX, __VA_ARGS__)

#define FIELD(name_, type_)	   { .name = #name_, .type = &(type_) }
#define FIELD_AT(at, name_, type_) { .name = #name_, .type = &(type_), .offset = (at) }
#define FIELD_OF(tag, name, type)  FIELD_AT(offsetof(struct tag, name), name, type)
#define ELEMENT(type_)		   { .name = "", .type = &(type_) }
#define HIDDEN(type_)		   { .type = &(type_) }

#define FIELDS(...)	  .fields = (const struct field[]){ __VA_ARGS__, { 0 } }
#define STRUCT(...)	  { FIELDS(__VA_ARGS__) }
#define PART_OF_STRUCT(...) { FIELDS(__VA_ARGS__), .has_more = true }
/* clang-format on */

size_t type_size(const struct type *type, const struct data_model *model);

static inline uint64_t low_bytes(uint64_t bits, size_t size)
{
	return size < sizeof(bits) ? bits & ((UINT64_C(1) << 8 * size) - 1) : bits;
}

/* Reads a number of 1, 2, 4 or 8 bytes. */
uint64_t load_number(const unsigned char *bytes, size_t size);

/* Prints a number, of which only as many bytes count as the type has. */
void print_number(const struct decoder *decoder, const struct type *type, uint64_t bits);

/* Prints a value from memory. Returns false, having printed nothing, if there are too few bytes. */
bool print_object(const struct decoder *decoder, const struct type *type,
		  const unsigned char *bytes, size_t size);

/* Prints the inside of a structure, all of whose bytes must be there. */
void print_fields(const struct decoder *decoder, const struct type *type,
		  const unsigned char *bytes);

/* Prints as many elements as the copy has, in brackets. */
void print_array(const struct decoder *decoder, const struct type *type,
		 const struct proc_data *data);

/* Prints the numbers of the bits that are set among the first `count`, as a list. */
void print_bits(const struct decoder *decoder, const unsigned char *bytes, size_t count,
		enum proc_data_end end);

/* Closes a list of `count` members, after saying why if it is not whole. */
void print_list_end(const struct decoder *decoder, size_t count, enum proc_data_end end);

/* Prints a string in quotes, as a part of an argument. */
void print_quoted(const struct decoder *decoder, const struct proc_data *data);

/* The same for an array of characters, which need not have a NUL. */
void print_characters(const struct decoder *decoder, const unsigned char *bytes, size_t size);

/* Decoded text goes between these two. */
static inline void json_begin_string(struct output *out, const char *key)
{
	json_key(out, key);
	text_char(out, '"');
}

static inline void json_end_string(struct output *out)
{
	text_char(out, '"');
}

/* Prints the ", " that goes before each member of a list but the first. */
static inline void print_separator(const struct decoder *decoder, size_t index)
{
	if (index > 0)
		text_literal(decoder->out, ", ");
}

extern const struct type type_short, type_ushort, type_int, type_uint, type_long, type_ulong;
extern const struct type type_int64, type_uint64, type_hex32, type_hex64, type_hex;
extern const struct type type_size_t, type_address, type_id;
extern const struct type type_int_cell; /* an int in memory, which is shown as [1] */

#endif
