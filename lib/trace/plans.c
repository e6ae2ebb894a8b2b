/* SPDX-License-Identifier: BSD-2-Clause */
#include "trace/plans.h"

#include <search.h>
#include <string.h>

#include "trace/trace.h"

void plans_deinit(struct plans *plans)
{
	tdestroy(plans->tree, free);
}

/* A plan has no padding, and its count comes before its fetches. */
static int compare_plans(const void *left, const void *right)
{
	const struct site_plan *a = left;
	const struct site_plan *b = right;
	size_t count = MIN(a->count, b->count);
	return memcmp(a, b, offsetof(struct site_plan, fetches) + count * sizeof(struct fetch));
}

int plans_intern(struct plans *plans, const struct site_plan *site, const struct plan **plan)
{
	struct plan **known = tfind(site, &plans->tree, compare_plans);
	if (known != NULL) {
		*plan = *known;
		return 0;
	}

	AUTO_FREE struct plan *added = malloc(sizeof(*added));
	if (added == NULL)
		return fail_memory();
	*added = (struct plan){ *site, plans->count };
	if (tsearch(added, &plans->tree, compare_plans) == NULL)
		return fail_memory();
	plans->count++;
	*plan = TAKE(added);
	return 0;
}

uint8_t plan_add_fetch(struct site_plan *site, const struct fetch *fetch)
{
	size_t compared =
		fetch->copy.kind == PROC_COPY_NONE ? sizeof(fetch->operand) : sizeof(*fetch);
	for (size_t i = 0; i < site->count; i++)
		if (memcmp(&site->fetches[i], fetch, compared) == 0)
			return (uint8_t)i;
	if (site->count == MAX_FETCHES)
		return NO_FETCH;
	site->fetches[site->count] = *fetch;
	return (uint8_t)site->count++;
}

int plan_number(const struct plan *plan, struct family *family, struct control *control,
		uint32_t *number)
{
	int error = 0;
	while (error == 0 && family->plan_numbers.count <= plan->index)
		error = VECTOR_PUSH(&family->plan_numbers, 0);
	if (error < 0)
		return error;

	uint32_t *known = &family->plan_numbers.items[plan->index];
	if (*known == 0) {
		error = control_add_plan(control, &plan->site);
		if (error < 0)
			return error;
		*known = ++family->plans_sent;
	}
	*number = *known;
	return 0;
}
