/* SPDX-License-Identifier: BSD-2-Clause */
/* Telling, with the help of an object's file, whether a kernel uprobe has taken an instruction. */
#ifndef CONTROL_CLIENT_SITES_H
#define CONTROL_CLIENT_SITES_H

#include "control/protocol.h"
#include "space/layout.h"

/* Returns the unit of code that the object's file has for an address, or -1. */
int64_t site_file_code(const struct layout *layout, uint64_t addr);

/* Fills in all but `expects_uprobe`, for code that looks like a uprobe and starts with `found`. */
void site_check(const struct layout *layout, uint64_t addr, code_unit found, struct site *site);

#endif
