/* SPDX-License-Identifier: BSD-2-Clause */
/* Finds the places of a FILE:LINE probe, and explains why there are none. */
#ifndef PROBE_LINES_H
#define PROBE_LINES_H

#include "probe/candidates.h"
#include "probe/probe.h"
#include "probe/selection.h"

/* Fails with -ENOENT if no selected module has code for the line. */
int find_lines(struct candidates *candidates, const struct probe *probe,
	       const struct selection *selection);

#endif
