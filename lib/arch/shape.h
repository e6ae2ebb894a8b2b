/* SPDX-License-Identifier: BSD-2-Clause */
/* The shape of a type is as much of it as decides how a value is passed (passing.h). */
#ifndef ARCH_SHAPE_H
#define ARCH_SHAPE_H

#include <stdbool.h>
#include <stdint.h>

enum shape_kind {
	SHAPE_UNKNOWN,
	SHAPE_VOID,
	SHAPE_SCALAR,
	SHAPE_COMPLEX,
	SHAPE_AGGREGATE,   /* a structure, a union or an array */
	SHAPE_BY_REFERENCE /* a C++ class that may not be copied bit by bit */
};

enum scalar_kind {
	SCALAR_INTEGER, /* or a pointer */
	SCALAR_FLOAT,
	SCALAR_LONG_DOUBLE,
	SCALAR_VECTOR, /* or a _Float128 */
	SCALAR_KINDS
};

/* A zeroed shape is unknown. */
struct shape {
	uint32_t size;
	uint32_t alignment;	      /* a power of two */
	uint16_t bytes[SCALAR_KINDS]; /* which of its first 16 bytes hold each kind */
	uint8_t kind;		      /* enum shape_kind */
	bool is_packed;		      /* a member is not aligned */
};

struct shape shape_of_scalar(enum scalar_kind kind, uint64_t size);

/* Only its name tells a long double from a _Float128. `size` has both parts of a complex number. */
struct shape shape_of_float(const char *name, uint64_t size, bool is_complex);

struct shape shape_of_array(struct shape element, uint64_t count);

/* Begins a structure or a union, to which the calls below add. */
struct shape shape_of_aggregate(uint64_t size);
void shape_add_member(struct shape *shape, struct shape member, uint64_t offset);
void shape_add_bit_field(struct shape *shape, uint64_t first_bit, uint64_t bits);

/* Whether it is an integer, a pointer or a floating-point number of at most 8 bytes. */
bool shape_is_simple(struct shape shape);

#endif
