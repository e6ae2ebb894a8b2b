/* SPDX-License-Identifier: BSD-2-Clause */
/* The order in which the loader searches modules for the symbols that one of them needs. */
#ifndef PROBE_SCOPE_H
#define PROBE_SCOPE_H

#include "space/layout.h"

/* Borrows modules of one layout, each with an object. The caller frees `modules.items`. */
struct scope {
	VECTOR(struct module *) modules;
};

/* `scope` must start zeroed, and needs freeing even after a failure. */
int scope_init(struct scope *scope, const struct layout *layout, struct module *from);

bool scope_has(const struct scope *scope, const struct module *module);

#endif
