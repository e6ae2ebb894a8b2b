/* SPDX-License-Identifier: BSD-2-Clause */
/* proctool objects --maps: every mapping, with what it is for. */
#ifndef TOOLS_COMMANDS_MAPS_H
#define TOOLS_COMMANDS_MAPS_H

#include "common/output.h"

/* Returns an exit status, and has printed any error of the library. */
int maps_print(struct proc_handle *handle, struct output *out);

#endif
