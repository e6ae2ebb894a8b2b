/* SPDX-License-Identifier: BSD-2-Clause */
/* The plans of a trace's sites. Thousands of sites have a few plans between them. */
#ifndef TRACE_PLANS_H
#define TRACE_PLANS_H

#include "control/plan.h"

struct family;

struct plan {
	struct site_plan site;
	size_t index;
};

struct plans {
	void *tree;
	size_t count;
};

void plans_deinit(struct plans *plans);

/* Gives the one copy of a plan, which lasts as long as the trace. */
int plans_intern(struct plans *plans, const struct site_plan *site, const struct plan **plan);

/* A value that has no room in its plan. */
#define NO_FETCH UINT8_MAX

/* Returns the index of a fetch in a plan that is being made, after adding it if it is new. */
uint8_t plan_add_fetch(struct site_plan *site, const struct fetch *fetch);

/* Gives the number by which a family's controller knows a plan. `control` is that of any member. */
struct control;
int plan_number(const struct plan *plan, struct family *family, struct control *control,
		uint32_t *number);

#endif
