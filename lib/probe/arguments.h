/* SPDX-License-Identifier: BSD-2-Clause */
/* The arguments of a site: what each is, and where a thread that is at the site has it. */
#ifndef PROBE_ARGUMENTS_H
#define PROBE_ARGUMENTS_H

#include <libproc/trace.h>

#include "arch/operand.h"
#include "space/space.h"

struct argument {
	const char *name; /* lasts as long as the site's object; or NULL */
	enum proc_value_type type;
	uint8_t type_size; /* as in `struct proc_value` */
	struct operand operand;
};

enum result_kind {
	RESULT_UNTYPED, /* the integer register may hold anything */
	RESULT_NONE,
	RESULT_IN_REGISTER, /* the integer one */
	RESULT_ELSEWHERE
};

/* What a function returns. */
struct result_type {
	enum result_kind kind;
	enum proc_value_type type;
	uint8_t size;
};

struct arguments {
	struct result_type result;
	size_t count;
	struct argument items[PROC_MAX_VALUES];
};

/*
 * Describes a USDT site, or the entry at `addr` of any other, by the flags and types in `options`.
 * For an indirect function, `addr` may be its resolver, and still means the function.
 * Returns 0, or 1 if PROC_PROBE_AUTO found no prototype and gave the default; or a negative errno.
 */
int arguments_of_site(struct space *space, const struct proc_site *site, uint64_t addr,
		      const struct proc_probe_options *options, struct arguments *arguments);

#endif
