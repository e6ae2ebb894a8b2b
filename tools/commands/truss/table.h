/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The table of system calls has one row a call, in a file for each subject (table_*.c). What the
 * trace copies (copies.c) and what is printed (arguments.c) both follow from the row. Rows go by
 * name and serve every ABI; abis.c has the exceptions.
 */
#ifndef TOOLS_TRUSS_TABLE_H
#define TOOLS_TRUSS_TABLE_H

#include "commands/truss/type.h"

#include <stddef.h>

/* The first four are numbers, and the others point to something. */
enum param_kind {
	PARAM_END,
	PARAM_NUMBER,	/* it takes two registers if it does not fit one */
	PARAM_LOW_HIGH, /* 64 bits in two registers, even if the first holds them all */
	PARAM_HIGH_LOW,
	PARAM_STRING,
	PARAM_STRINGS,
	PARAM_BUFFER, /* -b limits it */
	PARAM_LINK,   /* a path without a NUL */
	PARAM_IOVECS,
	PARAM_MESSAGE,
	PARAM_MESSAGES, /* only the first is shown */
	PARAM_OBJECT,
	PARAM_ARRAY,
	PARAM_FD_SET,
	PARAM_SIZED /* an object whose size is an argument, or at the exit is pointed to by one */
};

enum direction {
	DIRECTION_IN,
	DIRECTION_OUT,
	DIRECTION_OUT_IF_ANY, /* the kernel writes it only if the result is not 0 */
	DIRECTION_IN_OUT
};

struct param {
	uint8_t kind;	   /* enum param_kind */
	uint8_t direction; /* enum direction */
	uint8_t count_arg; /* the register that has its size or count, from 0 */
	const struct type *type;
	const struct variants *variants; /* the number decides which parameters follow */
};

struct variant {
	uint32_t value;
	const char *name; /* of the value; NULL leaves that to the parameter's type */
	const struct param *params;
	const struct type *result;
};

/* If no variant has the number's bits under `mask`, the row's own parameters follow. */
struct variants {
	uint32_t mask;
	const struct variant *list; /* it ends with NULL params */
};

/* A list of rows ends with a NULL name. */
struct row {
	const char *name;
	const struct param *params;
	const struct type *result; /* NULL for a long */
};

/* clang-format off */
#define PARAMS(...) (const struct param[]){ __VA_ARGS__, VOID }
#define CALL(name, ...)			  { #name, PARAMS(__VA_ARGS__), NULL }
#define CALL_RETURNING(type, name, ...)	  { #name, PARAMS(__VA_ARGS__), &(type) }
#define CASE(name, ...)			  { (uint32_t)(name), #name, PARAMS(__VA_ARGS__), NULL }
#define CASE_RETURNING(type, name, ...)	  { (uint32_t)(name), #name, PARAMS(__VA_ARGS__), &(type) }
#define WHEN(value, ...)		  { (uint32_t)(value), NULL, PARAMS(__VA_ARGS__), NULL }
#define VARIANTS_UNDER(mask, ...)	  { (mask), (const struct variant[]){ __VA_ARGS__, { 0 } } }
#define VARIANTS(...)			  VARIANTS_UNDER(UINT32_MAX, __VA_ARGS__)

#define VOID			 { .kind = PARAM_END }
#define NUMBER(type_)		 { .kind = PARAM_NUMBER, .type = &(type_) }
#define SWITCH(type_, variants_) { .kind = PARAM_NUMBER, .type = &(type_), .variants = &(variants_) }
#define LOW_HIGH		 { .kind = PARAM_LOW_HIGH, .type = &type_int64 }
#define HIGH_LOW		 { .kind = PARAM_HIGH_LOW, .type = &type_int64 }
#define POINTER(kind_, direction_, count_arg_, type_) \
	{ .kind = PARAM_##kind_, .direction = DIRECTION_##direction_, \
	  .count_arg = (count_arg_), .type = (type_) }
/* clang-format on */

#define INT    NUMBER(type_int)
#define UINT   NUMBER(type_uint)
#define LONG   NUMBER(type_long)
#define SIZE   NUMBER(type_ulong)
#define INT64  NUMBER(type_int64)
#define HEX32  NUMBER(type_hex32)
#define HEX    NUMBER(type_hex)
#define ADDR   NUMBER(type_address)
#define ID     NUMBER(type_id)
#define FD     INT
#define PID    INT
#define DIRFD  NUMBER(type_dirfd)
#define MODE   NUMBER(type_mode)
#define SIGNAL NUMBER(type_signal)
#define CLOCK  NUMBER(type_clock)

/* `n` is the register, from 0, that has the size or the count. */
#define STRING		      POINTER(STRING, IN, 0, NULL)
#define PATH		      STRING
#define OUT_PATH	      POINTER(STRING, OUT, 0, NULL)
#define OUT_LINK(n)	      POINTER(LINK, OUT, n, NULL)
#define STRINGS		      POINTER(STRINGS, IN, 0, NULL)
#define IN_BUFFER(n)	      POINTER(BUFFER, IN, n, NULL)
#define OUT_BUFFER(n)	      POINTER(BUFFER, OUT, n, NULL)
#define IN_IOVECS(n)	      POINTER(IOVECS, IN, n, NULL)
#define OUT_IOVECS(n)	      POINTER(IOVECS, OUT, n, NULL)
#define IN_MESSAGE	      POINTER(MESSAGE, IN, 0, NULL)
#define IN_MESSAGES(n)	      POINTER(MESSAGES, IN, n, NULL)
#define OUT_MESSAGE	      POINTER(MESSAGE, OUT, 0, NULL)
#define IN(type)	      POINTER(OBJECT, IN, 0, &(type))
#define OUT(type)	      POINTER(OBJECT, OUT, 0, &(type))
#define OUT_IF_ANY(type)      POINTER(OBJECT, OUT_IF_ANY, 0, &(type))
#define IN_OUT(type)	      POINTER(OBJECT, IN_OUT, 0, &(type))
#define IN_ARRAY(type, n)     POINTER(ARRAY, IN, n, &(type))
#define OUT_ARRAY(type, n)    POINTER(ARRAY, OUT, n, &(type))
#define IN_OUT_ARRAY(type, n) POINTER(ARRAY, IN_OUT, n, &(type))
#define IN_SIZED(type, n)     POINTER(SIZED, IN, n, &(type))
#define OUT_SIZED(type, n)    POINTER(SIZED, OUT, n, &(type))
#define FDS(n)		      POINTER(FD_SET, IN_OUT, n, NULL)

extern const struct row file_rows[], io_rows[], memory_rows[], network_rows[], process_rows[];
extern const struct row signal_rows[], sync_rows[], system_rows[], time_rows[];

/* The types that several subjects use. Each is defined with the rows of its own subject. */
extern const struct type type_dirfd, type_mode, type_at_flags, type_open_flags, type_fd_flags;
extern const struct type type_protection, type_map_flags, type_clone_flags, type_wait_status;
extern const struct type type_signal, type_sigset, type_siginfo;
extern const struct type type_clock, type_timespec, type_timespec64, type_timeval;
extern const struct type type_fd_pair, type_rw_flags, type_family, type_sockaddr,
	type_message_flags;
extern const struct variants open_variants;

/* How many registers a parameter takes. */
static inline size_t param_width(const struct param *param, const struct data_model *model)
{
	if (param->kind == PARAM_NUMBER)
		return param->type->size > model->long_size ? 2 : 1;
	return param->kind == PARAM_LOW_HIGH || param->kind == PARAM_HIGH_LOW ? 2 : 1;
}

#endif
