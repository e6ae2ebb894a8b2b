/* SPDX-License-Identifier: BSD-2-Clause */
#include "arch/shape.h"

#include <string.h>

#include "base/macros.h"

#define MAPPED_BYTES 16
#define MAX_SIZE     GIB

static uint16_t byte_mask(uint64_t offset, uint64_t size)
{
	if (offset >= MAPPED_BYTES)
		return 0;
	return (uint16_t)(((1U << MIN(size, MAPPED_BYTES)) - 1) << offset);
}

struct shape shape_of_scalar(enum scalar_kind kind, uint64_t size)
{
	if (size == 0 || size > MAX_SIZE)
		return (struct shape){ 0 };
	struct shape shape = { .kind = SHAPE_SCALAR,
			       .size = (uint32_t)size,
			       .alignment = (uint32_t)(size & -size) };
	shape.bytes[kind] = byte_mask(0, size);
	return shape;
}

struct shape shape_of_float(const char *name, uint64_t size, bool is_complex)
{
	uint64_t part_size = is_complex ? size / 2 : size;
	enum scalar_kind kind = SCALAR_FLOAT;
	if (part_size > sizeof(double))
		kind = name != NULL && strstr(name, "128") != NULL ? SCALAR_VECTOR
								   : SCALAR_LONG_DOUBLE;
	struct shape shape = shape_of_scalar(kind, part_size);
	if (is_complex)
		shape = shape_of_array(shape, 2);
	if (shape.kind == SHAPE_AGGREGATE)
		shape.kind = SHAPE_COMPLEX;
	return shape;
}

struct shape shape_of_array(struct shape element, uint64_t count)
{
	struct shape shape = shape_of_aggregate(MIN(count, UINT32_MAX) * element.size);
	for (uint64_t i = 0; i < MIN(count, MAPPED_BYTES); i++)
		shape_add_member(&shape, element, i * element.size);
	return shape;
}

struct shape shape_of_aggregate(uint64_t size)
{
	if (size > MAX_SIZE)
		return (struct shape){ 0 };
	return (struct shape){ .kind = SHAPE_AGGREGATE, .size = (uint32_t)size, .alignment = 1 };
}

void shape_add_member(struct shape *shape, struct shape member, uint64_t offset)
{
	if (shape->kind == SHAPE_BY_REFERENCE || member.kind == SHAPE_BY_REFERENCE) {
		shape->kind = SHAPE_BY_REFERENCE;
		return;
	}
	if (member.kind == SHAPE_UNKNOWN || member.kind == SHAPE_VOID) {
		shape->kind = SHAPE_UNKNOWN;
		return;
	}

	shape->alignment = MAX(shape->alignment, member.alignment);
	shape->is_packed |= member.is_packed || offset % member.alignment != 0;
	for (size_t kind = 0; kind < SCALAR_KINDS && offset < MAPPED_BYTES; kind++)
		shape->bytes[kind] |= (uint16_t)(member.bytes[kind] << offset);
}

void shape_add_bit_field(struct shape *shape, uint64_t first_bit, uint64_t bits)
{
	shape->bytes[SCALAR_INTEGER] |= byte_mask(first_bit / 8, (first_bit % 8 + bits + 7) / 8);
}

bool shape_is_simple(struct shape shape)
{
	return shape.kind == SHAPE_SCALAR && shape.size <= sizeof(uint64_t) &&
	       powerof2(shape.size) && shape.bytes[SCALAR_VECTOR] == 0;
}
