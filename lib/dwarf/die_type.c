/* SPDX-License-Identifier: BSD-2-Clause */
#include "dwarf/die_type.h"

#include "base/macros.h"
#include "base/text.h"
#include "dwarf/die_origin.h"

/* Damaged types can contain themselves. These limits are for one parameter. */
#define MAX_ALIASES 64
#define MAX_NESTING 32
#define MAX_VISITS  4096

#define ABSENT UINT64_MAX

#define UNKNOWN_SHAPE ((struct shape){ .kind = SHAPE_UNKNOWN })

enum lookup {
	TYPE_FOUND,
	TYPE_VOID,
	TYPE_MISSING
};

struct type_walk {
	size_t word_size;
	unsigned nesting;
	unsigned visits;
};

static bool is_alias(unsigned tag)
{
	return tag == DW_TAG_typedef || tag == DW_TAG_const_type || tag == DW_TAG_volatile_type ||
	       tag == DW_TAG_restrict_type || tag == DW_TAG_atomic_type;
}

/* Finds the type that `owner` refers to, behind any typedefs and qualifiers. */
static enum lookup find_type(const struct die *owner, struct die *type, bool *is_atomic)
{
	*type = *owner;
	for (unsigned i = 0; i < MAX_ALIASES; i++) {
		enum inheritance found = die_inherit(type, DW_AT_type);
		if (found != INHERITED)
			return found == NOT_INHERITED ? TYPE_VOID : TYPE_MISSING;
		if (!die_follow(type, DW_AT_type) ||
		    (die_has(type, DW_AT_signature) && !die_follow(type, DW_AT_signature)))
			return TYPE_MISSING;
		if (!is_alias(die_tag(type)))
			return TYPE_FOUND;
		if (is_atomic != NULL && die_tag(type) == DW_TAG_atomic_type)
			*is_atomic = true;
	}
	return TYPE_MISSING;
}

/* Returns the tag of that type, or 0. */
static unsigned find_tag(const struct die *owner, struct die *type)
{
	return find_type(owner, type, NULL) == TYPE_FOUND ? die_tag(type) : 0;
}

static const char *name_of(const struct die *die)
{
	return die_string(die, DW_AT_name, 0) ?: "";
}

static struct data_type base_type(const struct die *type)
{
	uint64_t size = die_number(type, DW_AT_byte_size, 0, 0);
	switch (die_number(type, DW_AT_encoding, 0, 0)) {
	case DW_ATE_signed:
	case DW_ATE_signed_char:
		return integer_type(PROC_VALUE_SIGNED, size);
	case DW_ATE_unsigned:
	case DW_ATE_unsigned_char:
	case DW_ATE_boolean:
	case DW_ATE_UTF:
		return integer_type(PROC_VALUE_UNSIGNED, size);
	case DW_ATE_float:
		return float_type(name_of(type), size, false);
	case DW_ATE_complex_float:
		return float_type(name_of(type), size, true);
	default:
		return opaque_type(UNKNOWN_SHAPE);
	}
}

/* Older DWARF does not say whether an enumeration has a sign. */
static struct data_type enumeration_type(const struct die *type)
{
	struct die base;
	if (find_tag(type, &base) == DW_TAG_base_type)
		return base_type(&base);
	return integer_type(PROC_VALUE_HEX, die_number(type, DW_AT_byte_size, 0, 0));
}

/* By custom, `unsigned char *` points to bytes, and not to text. */
static bool points_to_char(const struct die *pointer)
{
	struct die target;
	return find_tag(pointer, &target) == DW_TAG_base_type &&
	       strcmp(name_of(&target), "char") == 0;
}

/* A pointer to a member is an offset. One to a method is two words. */
static struct data_type member_pointer_type(const struct type_walk *walk, const struct die *type)
{
	struct die member;
	unsigned tag = find_tag(type, &member);
	struct data_type word = integer_type(PROC_VALUE_SIGNED, tag != 0 ? walk->word_size : 0);
	return tag == DW_TAG_subroutine_type ? opaque_type(shape_of_array(word.shape, 2)) : word;
}

/* GCC omits the members of a transparent union, such as the address that bind() takes. */
static bool is_transparent(const struct type_walk *walk, const struct die *type)
{
	return walk->nesting == 1 && !type->abbrev->has_children &&
	       die_number(type, DW_AT_byte_size, 0, 0) == walk->word_size;
}

static bool first_child(struct type_walk *walk, const struct die *parent, struct die *child)
{
	return ++walk->visits < MAX_VISITS && die_child(parent, child);
}

static bool next_child(struct type_walk *walk, struct die *child)
{
	return ++walk->visits < MAX_VISITS && die_next_sibling(child);
}

/* What the methods of a C++ class say of how it is passed. The latest in this list decides. */
enum copying {
	COPYING_IMPLICIT,
	COPYING_MAY_BE_DELETED,
	COPYING_DEFAULTED,
	COPYING_UNKNOWN,
	COPYING_BY_CODE
};

/* Returns the tag of a method's first parameter if that refers to its own class, or else 0. */
static unsigned self_reference(struct type_walk *walk, const struct die *method,
			       const char *class_name, bool *has_more)
{
	struct die parameter;
	bool found = first_child(walk, method, &parameter);
	while (found && die_has(&parameter, DW_AT_artificial))
		found = next_child(walk, &parameter);

	struct die reference;
	struct die target;
	unsigned tag = found && die_tag(&parameter) == DW_TAG_formal_parameter
			       ? find_tag(&parameter, &reference)
			       : 0;
	if ((tag != DW_TAG_reference_type && tag != DW_TAG_rvalue_reference_type) ||
	    find_tag(&reference, &target) == 0 || strcmp(name_of(&target), class_name) != 0)
		return 0;
	*has_more = next_child(walk, &parameter);
	return tag;
}

static enum copying copying_by_method(struct type_walk *walk, const struct die *method,
				      const char *class_name)
{
	if (die_has(method, DW_AT_artificial))
		return COPYING_IMPLICIT;

	const char *name = name_of(method);
	bool is_defaulted = die_number(method, DW_AT_defaulted, 0, 0) == DW_DEFAULTED_in_class;
	if (name[0] == '~')
		return is_defaulted ? COPYING_IMPLICIT : COPYING_BY_CODE;

	/* To declare a move assignment deletes the implicit constructor. */
	bool has_more = false;
	if (strcmp(name, "operator=") == 0 &&
	    self_reference(walk, method, class_name, &has_more) == DW_TAG_rvalue_reference_type)
		return COPYING_MAY_BE_DELETED;

	size_t length = strcspn(class_name, "<");
	if (strncmp(name, class_name, length) != 0 || name[length] != '\0' ||
	    self_reference(walk, method, class_name, &has_more) == 0)
		return COPYING_IMPLICIT;

	/* It still is a copy constructor if its other parameters have defaults, which DWARF omits.
	 */
	if (has_more)
		return COPYING_UNKNOWN;
	if (die_has(method, DW_AT_deleted))
		return COPYING_MAY_BE_DELETED;
	return is_defaulted ? COPYING_DEFAULTED : COPYING_BY_CODE;
}

/* Before DWARF 4, the offset counts from the highest bit of a word. Ours are little-endian. */
static uint64_t first_bit_of(const struct die *member, uint64_t offset, uint64_t bits)
{
	uint64_t word_end = 8 * (offset + die_number(member, DW_AT_byte_size, 0, 0));
	return die_number(member, DW_AT_data_bit_offset, 0,
			  word_end - die_number(member, DW_AT_bit_offset, 0, 0) - bits);
}

static void raise_alignment(struct shape *shape, const struct die *die)
{
	uint64_t alignment = die_number(die, DW_AT_alignment, 0, 1);
	if (powerof2(alignment) && alignment <= UINT32_MAX)
		shape->alignment = MAX(shape->alignment, (uint32_t)alignment);
}

static struct data_type describe(struct type_walk *walk, const struct die *owner);

static void add_member(struct type_walk *walk, const struct die *member, struct shape *shape)
{
	uint64_t offset = die_number(member, DW_AT_data_member_location, 0, ABSENT);
	if (!die_has(member, DW_AT_data_member_location))
		offset = 0;
	uint64_t bits = die_number(member, DW_AT_bit_size, 0, 0);
	if (offset == ABSENT)
		shape_add_member(shape, UNKNOWN_SHAPE, 0);
	else if (bits != 0)
		shape_add_bit_field(shape, first_bit_of(member, offset, bits), bits);
	else
		shape_add_member(shape, describe(walk, member).shape, offset);
	raise_alignment(shape, member);
}

/* clang says how a class is passed. For GCC, it follows from the methods, bases and members. */
static struct shape structure_shape(struct type_walk *walk, const struct die *type)
{
	uint64_t convention = die_number(type, DW_AT_calling_convention, 0, 0);
	enum copying copying =
		convention == DW_CC_pass_by_reference ? COPYING_BY_CODE : COPYING_IMPLICIT;
	struct shape shape = shape_of_aggregate(die_number(type, DW_AT_byte_size, 0, ABSENT));
	raise_alignment(&shape, type);

	struct die child;
	for (bool found = first_child(walk, type, &child); found && copying != COPYING_BY_CODE;
	     found = next_child(walk, &child)) {
		unsigned tag = die_tag(&child);
		enum copying said = COPYING_IMPLICIT;
		if (die_number(&child, DW_AT_virtuality, 0, 0) != 0)
			said = COPYING_BY_CODE;
		else if (tag == DW_TAG_subprogram && convention == 0)
			said = copying_by_method(walk, &child, name_of(type));
		else if ((tag == DW_TAG_member && !die_has(&child, DW_AT_declaration)) ||
			 tag == DW_TAG_inheritance)
			add_member(walk, &child, &shape);
		copying = MAX(copying, said);
	}

	if (copying == COPYING_BY_CODE)
		shape.kind = SHAPE_BY_REFERENCE;
	else if (copying == COPYING_UNKNOWN || copying == COPYING_MAY_BE_DELETED)
		shape_add_member(&shape, UNKNOWN_SHAPE, 0);

	/* [[clang::trivial_abi]] overrules the members. */
	return shape.kind == SHAPE_BY_REFERENCE && convention == DW_CC_pass_by_value ? UNKNOWN_SHAPE
										     : shape;
}

/* Compilers differ on flexible arrays, and on vectors of less than 8 bytes. */
static struct shape array_shape(struct type_walk *walk, const struct die *type)
{
	struct shape shape = describe(walk, type).shape;
	struct die range;
	for (bool found = first_child(walk, type, &range); found;
	     found = next_child(walk, &range)) {
		if (!die_has(&range, DW_AT_count) && !die_has(&range, DW_AT_upper_bound))
			return UNKNOWN_SHAPE;
		uint64_t last = die_number(&range, DW_AT_upper_bound, 0, ABSENT - 1);
		shape = shape_of_array(shape, die_number(&range, DW_AT_count, 0, last + 1));
	}
	if (!die_has(type, DW_AT_GNU_vector))
		return shape;
	return shape.size >= 8 && powerof2(shape.size) ? shape_of_scalar(SCALAR_VECTOR, shape.size)
						       : UNKNOWN_SHAPE;
}

static struct data_type describe_type(struct type_walk *walk, const struct die *type)
{
	switch (die_tag(type)) {
	case DW_TAG_base_type:
		return base_type(type);
	case DW_TAG_enumeration_type:
		return enumeration_type(type);
	case DW_TAG_pointer_type:
		return integer_type(points_to_char(type) ? PROC_VALUE_STRING : PROC_VALUE_POINTER,
				    walk->word_size);
	case DW_TAG_reference_type:
	case DW_TAG_rvalue_reference_type:
		return integer_type(PROC_VALUE_POINTER, walk->word_size);
	case DW_TAG_unspecified_type:
		return integer_type(
			PROC_VALUE_POINTER,
			strcmp(name_of(type), "decltype(nullptr)") == 0 ? walk->word_size : 0);
	case DW_TAG_ptr_to_member_type:
		return member_pointer_type(walk, type);
	case DW_TAG_union_type:
		if (is_transparent(walk, type))
			return integer_type(PROC_VALUE_HEX, walk->word_size);
		return opaque_type(structure_shape(walk, type));
	case DW_TAG_structure_type:
	case DW_TAG_class_type:
		return opaque_type(structure_shape(walk, type));
	case DW_TAG_array_type:
		return opaque_type(array_shape(walk, type));
	default:
		return opaque_type(UNKNOWN_SHAPE);
	}
}

static struct data_type describe(struct type_walk *walk, const struct die *owner)
{
	struct die type;
	bool is_atomic = false;
	enum lookup lookup = find_type(owner, &type, &is_atomic);
	if (lookup != TYPE_FOUND || walk->nesting == MAX_NESTING)
		return opaque_type(
			(struct shape){ .kind = lookup == TYPE_VOID ? SHAPE_VOID : SHAPE_UNKNOWN });

	walk->nesting++;
	struct data_type described = describe_type(walk, &type);
	walk->nesting--;

	/* Compilers differ on how they pass an atomic structure, and one with an atomic member. */
	if (walk->visits >= MAX_VISITS ||
	    (is_atomic && (walk->nesting > 0 || !shape_is_simple(described.shape))))
		return opaque_type(UNKNOWN_SHAPE);
	return described;
}

struct data_type die_type_of(const struct die *owner, size_t word_size)
{
	return describe(&(struct type_walk){ .word_size = word_size }, owner);
}

bool die_returned_function(const struct die *function, struct die *type)
{
	struct die pointer;
	return find_tag(function, &pointer) == DW_TAG_pointer_type &&
	       find_tag(&pointer, type) == DW_TAG_subroutine_type;
}
