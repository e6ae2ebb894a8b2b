/* SPDX-License-Identifier: BSD-2-Clause */
/* What debug data says of a function's parameters, in terms that suit both DWARF and CTF. */
#ifndef ARCH_PROTOTYPE_H
#define ARCH_PROTOTYPE_H

#include <libproc/trace.h>

#include "arch/operand.h"
#include "arch/shape.h"

/* A zeroed `shape` is unknown. Only a simple one may be shown as other than PROC_VALUE_OPAQUE. */
struct data_type {
	enum proc_value_type shown_as;
	struct shape shape;
};

static inline struct data_type opaque_type(struct shape shape)
{
	return (struct data_type){ PROC_VALUE_OPAQUE, shape };
}

static inline struct data_type integer_type(enum proc_value_type shown_as, uint64_t size)
{
	struct shape shape = shape_of_scalar(SCALAR_INTEGER, size);
	return shape_is_simple(shape) ? (struct data_type){ shown_as, shape } : opaque_type(shape);
}

/* The arguments are those of shape_of_float(). */
static inline struct data_type float_type(const char *name, uint64_t size, bool is_complex)
{
	struct shape shape = shape_of_float(name, size, is_complex);
	return shape_is_simple(shape) && size >= sizeof(float)
		       ? (struct data_type){ PROC_VALUE_FLOAT, shape }
		       : opaque_type(shape);
}

enum parameter_place {
	PLACE_UNSAID,
	PLACE_AT_ENTRY, /* `operand` is its value at the entry */
	PLACE_VADDR,	/* the same, once the load bias is added */
	PLACE_HOME,	/* `operand` is in the caller's frame, but the prologue may copy it there */
	PLACE_SOURCE, /* its location is worked out from `operand`, which may be its first value */
	PLACE_LATER,  /* callers may leave it out, unless it is passed on the stack */
	PLACE_NOWHERE /* callers may leave it out */
};

struct parameter {
	const char *name; /* or NULL */
	struct data_type type;
	bool is_artificial; /* as `this` is */
	enum parameter_place place;
	struct operand operand;
};

/* How far the C calling convention can be relied on, short of attributes such as regparm. */
enum convention {
	CONVENTION_OTHER,
	CONVENTION_C_IF_GLOBAL, /* the compiler may have changed it, if it saw all callers */
	CONVENTION_C		/* any copy with other parameters has another name */
};

struct signature {
	enum convention convention;
	struct data_type result;
	bool has_more;		/* it is variadic, or has more parameters than are listed */
	bool may_be_reassigned; /* a place may be that of a parameter's second value */
	bool may_omit_classes;	/* a parameter may be missing, if its type is a C++ class */
	size_t count;
};

struct prototype {
	struct signature signature;
	struct parameter parameters[PROC_MAX_VALUES];
};

#endif
