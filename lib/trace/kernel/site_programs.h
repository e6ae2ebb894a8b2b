/* SPDX-License-Identifier: BSD-2-Clause */
/* The programs that run at uprobes: one for each plan, made when it is first needed. */
#ifndef TRACE_KERNEL_SITE_PROGRAMS_H
#define TRACE_KERNEL_SITE_PROGRAMS_H

#include "trace/kernel/program.h"

struct site_program {
	const struct site_plan *plan;
	int fd;
};

struct site_programs {
	const struct program_base *base;
	uint32_t attach_type;
	VECTOR(struct site_program) loaded;
	VECTOR(struct draft_pool) pools;
};

void site_programs_deinit(struct site_programs *programs);

bool site_programs_can_run(const struct site_plan *plan);

/* Returns the descriptor of a plan's program, which is borrowed. */
int site_programs_get(struct site_programs *programs, const struct site_plan *plan);

#endif
