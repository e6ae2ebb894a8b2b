/* SPDX-License-Identifier: BSD-2-Clause */
/* What a mapping is for. A classifier belongs to one call, and to its view. */
#ifndef SPACE_MAPPING_KIND_H
#define SPACE_MAPPING_KIND_H

#include "space/owned_mapping.h"

struct thread_stack {
	uint64_t addr;
	pid_t tid;
};

/* Set `view`, and the rest to zero. It looks at the target when a mapping first calls for that. */
struct classifier {
	const struct view *view;
	bool has_looked;
	VECTOR(struct thread_stack) stacks; /* by `addr` */
	struct addr_range heap;		    /* if the mappings do not label it */
};

void classifier_deinit(struct classifier *classifier);

/* Sets `kind` and `tid`. Fails only for a shortage. */
int classify_mapping(struct classifier *classifier, const struct owned_mapping *found,
		     struct proc_mapping *result);

#endif
