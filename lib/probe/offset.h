/* SPDX-License-Identifier: BSD-2-Clause */
/* Turns the entries that a FUNCTION+OFFSET probe has matched into the places that it means. */
#ifndef PROBE_OFFSET_H
#define PROBE_OFFSET_H

#include "probe/candidates.h"
#include "probe/probe.h"

/* Fails, as function_check_offset() does, unless the offset suits every one of the functions. */
int offset_apply(struct candidates *candidates, const struct probe *probe);

#endif
