/* SPDX-License-Identifier: BSD-2-Clause */
#include "commands/truss/copies.h"

#include <limits.h>
#include <sys/select.h>

#define MAX_ELEMENTS 32
#define ALWAYS	     UINT64_MAX

struct plan {
	const struct data_model *model;
	unsigned buffer_size;
	struct proc_copy *copies;
};

/* The values of a register, modulo 64, for which a parameter is there. */
struct condition {
	size_t arg;
	uint64_t bits;
};

static struct proc_copy shape_of(const struct plan *plan, const struct param *param)
{
	bool is_in = param->direction == DIRECTION_IN || param->direction == DIRECTION_IN_OUT;
	uint8_t counted = is_in ? PROC_COPY_COUNTED : PROC_COPY_RESULT;
	uint32_t size = param->type != NULL ? (uint32_t)type_size(param->type, plan->model) : 0;

	switch (param->kind) {
	case PARAM_STRING:
		return (struct proc_copy){ .kind = PROC_COPY_STRING, .max = PATH_MAX };
	case PARAM_STRINGS:
		return (struct proc_copy){ .kind = PROC_COPY_STRINGS, .max = PROC_MAX_COPY };
	case PARAM_BUFFER:
		return (struct proc_copy){ .kind = counted, .unit = 1, .max = plan->buffer_size };
	case PARAM_LINK:
		return (struct proc_copy){ .kind = counted, .unit = 1, .max = PATH_MAX };
	case PARAM_IOVECS:
		return (struct proc_copy){ .kind = PROC_COPY_IOVEC, .max = plan->buffer_size };
	case PARAM_MESSAGE:
	case PARAM_MESSAGES:
		return (struct proc_copy){ .kind = PROC_COPY_MSGHDR, .max = plan->buffer_size };
	case PARAM_OBJECT:
		return (struct proc_copy){ .kind = PROC_COPY_FIXED, .max = size };
	case PARAM_ARRAY:
		return (struct proc_copy){ .kind = counted,
					   .unit = (uint8_t)size,
					   .max = MAX_ELEMENTS * size };
	case PARAM_FD_SET:
		/* The count is one of bits, so this takes more than the set, and never less. */
		return (struct proc_copy){ .kind = counted, .unit = 1, .max = sizeof(fd_set) };
	case PARAM_SIZED:
		return (struct proc_copy){ .kind = is_in ? counted : PROC_COPY_FIXED,
					   .unit = 1,
					   .max = size };
	default:
		return (struct proc_copy){ .kind = PROC_COPY_NONE };
	}
}

static uint8_t time_of(const struct param *param)
{
	if (param->direction == DIRECTION_IN)
		return PROC_COPY_AT_ENTRY;
	return param->direction == DIRECTION_IN_OUT ? PROC_COPY_AT_BOTH : PROC_COPY_AT_EXIT;
}

/* One copy serves all the variants of a call, which must agree on its kind. */
static void add_copy(const struct plan *plan, const struct param *param, size_t arg,
		     struct condition condition)
{
	struct proc_copy *copy = &plan->copies[arg];
	struct proc_copy wanted = shape_of(plan, param);
	if (wanted.kind == PROC_COPY_NONE)
		return;
	if (copy->kind == PROC_COPY_NONE) {
		*copy = wanted;
		copy->at_exit = time_of(param);
		copy->count_arg = param->count_arg;
	}
	if (copy->at_exit != time_of(param))
		copy->at_exit = PROC_COPY_AT_BOTH;
	if (copy->max < wanted.max)
		copy->max = wanted.max;
	if (condition.bits != ALWAYS)
		copy->if_arg = (uint8_t)condition.arg;
	copy->if_bits |= condition.bits;
}

static void add_params(const struct plan *plan, const struct param *param, size_t arg,
		       struct condition condition);

/* The condition keeps most numbers, such as futex()'s fourth, from being tried as pointers. */
static void add_variants(const struct plan *plan, const struct variants *variants, size_t arg)
{
	bool low_bits_decide = variants->mask % 64 == 63;
	for (const struct variant *variant = variants->list; variant->params != NULL; variant++) {
		uint64_t bits = low_bits_decide ? UINT64_C(1) << variant->value % 64 : ALWAYS;
		add_params(plan, variant->params, arg + 1, (struct condition){ arg, bits });
	}
}

static void add_params(const struct plan *plan, const struct param *param, size_t arg,
		       struct condition condition)
{
	for (; param->kind != PARAM_END; arg += param_width(param++, plan->model)) {
		add_copy(plan, param, arg, condition);
		if (param->variants != NULL)
			add_variants(plan, param->variants, arg);
	}
}

bool copies_of_call(const struct call *call, unsigned buffer_size,
		    struct proc_copy copies[PROC_MAX_ARGS])
{
	const struct plan plan = { call->model, buffer_size, copies };
	add_params(&plan, call->row->params, 0, (struct condition){ .bits = ALWAYS });

	bool has_copies = false;
	for (size_t i = 0; i < PROC_MAX_ARGS; i++) {
		has_copies |= copies[i].kind != PROC_COPY_NONE;
		if (copies[i].if_bits == ALWAYS)
			copies[i].if_bits = 0;
	}
	return has_copies;
}
