/* SPDX-License-Identifier: BSD-2-Clause */
#include "ctf/ctf_types.h"

#ifdef WITH_CTF

#include <ctf.h>
#include <string.h>

#include "base/macros.h"

/* Damaged types can contain themselves. These limits are for one parameter. */
#define MAX_ALIASES 64
#define MAX_NESTING 32
#define MAX_VISITS  4096

#define UNKNOWN_SHAPE ((struct shape){ .kind = SHAPE_UNKNOWN })

struct type_walk {
	const struct ctf_types *types;
	unsigned nesting;
	unsigned visits;
};

int ctf_types_init(struct ctf_types *types, const struct ctf_checked_dict *dict, size_t word_size)
{
	*types = (struct ctf_types){ .dict = dict, .word_size = word_size };
	int error = 0;
	struct ctf_record record;
	for (struct cursor table = dict->types; error == 0 && cursor_left(&table) > 0;) {
		error = VECTOR_PUSH(&types->offsets, (uint32_t)table.position);
		ctf_take_record(&table, &record);
	}
	return error;
}

void ctf_types_deinit(struct ctf_types *types)
{
	free(types->offsets.items);
}

const char *ctf_types_name(const struct ctf_types *types, uint64_t reference)
{
	struct cursor names = CTF_NAME_STID(reference) == CTF_STRTAB_0 ? types->dict->strings
								       : types->dict->dynstr;
	cursor_seek(&names, CTF_NAME_OFFSET(reference));
	return cursor_string(&names);
}

/* Finds a type, behind any typedefs and qualifiers. Its kind is CTF_K_UNKNOWN if it is missing. */
static struct ctf_record find_type(const struct ctf_types *types, uint64_t id)
{
	for (unsigned i = 0; i < MAX_ALIASES && id - 1 < types->offsets.count; i++) {
		struct ctf_record type;
		struct cursor table = types->dict->types;
		cursor_seek(&table, types->offsets.items[id - 1]);
		ctf_take_record(&table, &type);
		if (type.kind != CTF_K_TYPEDEF && type.kind != CTF_K_CONST &&
		    type.kind != CTF_K_VOLATILE && type.kind != CTF_K_RESTRICT)
			return type;
		id = type.size;
	}
	return (struct ctf_record){ .kind = CTF_K_UNKNOWN };
}

/* void is an integer of no bits. */
static struct data_type integer_of(struct ctf_record type)
{
	uint64_t encoding = cursor_uint(&type.data, 4);
	if (CTF_INT_BITS(encoding) == 0)
		return opaque_type((struct shape){ .kind = SHAPE_VOID });
	bool is_signed = CTF_INT_ENCODING(encoding) & CTF_INT_SIGNED;
	return integer_type(is_signed ? PROC_VALUE_SIGNED : PROC_VALUE_UNSIGNED, type.size);
}

static struct data_type float_of(const struct ctf_types *types, struct ctf_record type)
{
	uint64_t format = CTF_FP_ENCODING(cursor_uint(&type.data, 4));
	if (format < CTF_FP_SINGLE || format > CTF_FP_LDOUBLE)
		return opaque_type(UNKNOWN_SHAPE);
	return float_type(ctf_types_name(types, type.name), type.size,
			  format >= CTF_FP_CPLX && format <= CTF_FP_LDCPLX);
}

/* CTF does not say whether an enumeration has a sign, but all its constants are signed. */
static struct data_type enumeration_of(struct ctf_record type)
{
	return integer_type(PROC_VALUE_SIGNED, type.size);
}

static struct data_type pointer_of(const struct ctf_types *types, struct ctf_record type)
{
	struct ctf_record target = find_type(types, type.size);
	bool is_text = target.kind == CTF_K_INTEGER &&
		       strcmp(ctf_types_name(types, target.name), "char") == 0;
	return integer_type(is_text ? PROC_VALUE_STRING : PROC_VALUE_POINTER, types->word_size);
}

static struct data_type describe(struct type_walk *walk, uint64_t id);

/* Returns the offset of the member's end. */
static uint64_t add_member(struct type_walk *walk, uint64_t id, uint64_t first_bit,
			   struct shape *shape)
{
	struct ctf_record type = find_type(walk->types, id);
	if (type.kind != CTF_K_SLICE) {
		struct shape member = describe(walk, id).shape;
		shape_add_member(shape, member, first_bit / 8);
		return first_bit / 8 + member.size;
	}
	cursor_uint(&type.data, 4); /* the integer type that it is cut from */
	first_bit += cursor_uint(&type.data, 2);
	uint64_t bits = cursor_uint(&type.data, 2);
	shape_add_bit_field(shape, first_bit, bits);
	return (first_bit + bits + 7) / 8;
}

static struct shape structure_shape(struct type_walk *walk, struct ctf_record type)
{
	/* Only a structure of hundreds of megabytes has members of the other format. */
	struct shape shape =
		type.size < CTF_LSTRUCT_THRESH ? shape_of_aggregate(type.size) : UNKNOWN_SHAPE;
	uint64_t end = 0;
	for (uint64_t i = 0; i < type.count && shape.kind != SHAPE_UNKNOWN; i++) {
		if (++walk->visits >= MAX_VISITS)
			return UNKNOWN_SHAPE;
		cursor_uint(&type.data, 4); /* its name */
		uint64_t first_bit = cursor_uint(&type.data, 4);
		uint64_t member_end =
			add_member(walk, cursor_uint(&type.data, 4), first_bit, &shape);
		end = MAX(end, member_end);
	}

	/*
	 * The linker enlarges a structure to hold what it takes for its members, even if those are
	 * pointers of 8 bytes in a 32-bit file.
	 */
	uint64_t alignment = walk->types->word_size == 4 ? 4 : MAX(shape.alignment, 8);
	return type.size > align_up(end, alignment) ? UNKNOWN_SHAPE : shape;
}

static struct shape array_shape(struct type_walk *walk, struct ctf_record type)
{
	struct shape element = describe(walk, cursor_uint(&type.data, 4)).shape;
	cursor_uint(&type.data, 4); /* the type of its index */
	return shape_of_array(element, cursor_uint(&type.data, 4));
}

static struct data_type describe_type(struct type_walk *walk, struct ctf_record type)
{
	switch (type.kind) {
	case CTF_K_INTEGER:
		return integer_of(type);
	case CTF_K_FLOAT:
		return float_of(walk->types, type);
	case CTF_K_ENUM:
		return enumeration_of(type);
	case CTF_K_POINTER:
		return pointer_of(walk->types, type);
	case CTF_K_STRUCT:
	case CTF_K_UNION:
		return opaque_type(structure_shape(walk, type));
	case CTF_K_ARRAY:
		return opaque_type(array_shape(walk, type));
	default:
		return opaque_type(UNKNOWN_SHAPE);
	}
}

static struct data_type describe(struct type_walk *walk, uint64_t id)
{
	if (walk->nesting == MAX_NESTING)
		return opaque_type(UNKNOWN_SHAPE);
	walk->nesting++;
	struct data_type described = describe_type(walk, find_type(walk->types, id));
	walk->nesting--;
	return described;
}

static struct data_type type_of(const struct ctf_types *types, uint64_t id)
{
	return describe(&(struct type_walk){ .types = types }, id);
}

bool ctf_types_prototype(const struct ctf_types *types, uint64_t id, struct prototype *prototype)
{
	struct ctf_record type = find_type(types, id);
	if (type.kind != CTF_K_FUNCTION)
		return false;

	struct signature *signature = &prototype->signature;
	*signature = (struct signature){ .convention = CONVENTION_C_IF_GLOBAL,
					 .result = type_of(types, type.size) };
	for (uint64_t i = 0; i < type.count && !signature->has_more; i++) {
		/* A last type of 0 stands for the "..." of a variadic function. */
		uint64_t parameter = cursor_uint(&type.data, 4);
		signature->has_more =
			i == PROC_MAX_VALUES || (parameter == 0 && i + 1 == type.count);
		if (!signature->has_more)
			prototype->parameters[signature->count++] =
				(struct parameter){ .type = type_of(types, parameter) };
	}
	return true;
}

#endif
