/* SPDX-License-Identifier: BSD-2-Clause */
/* Naming addresses in batches. Each object looks its share of a batch up at once. */
#ifndef SPACE_SYMBOLIZE_H
#define SPACE_SYMBOLIZE_H

#include "space/space.h"

/* As proc_symbolize(), for at most OBJECT_BATCH addresses. Fails only for a shortage. */
int symbolize_batch(struct view *view, const struct proc_addr *addrs, size_t count,
		    struct proc_location *locations);

#endif
