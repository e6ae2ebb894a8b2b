/* SPDX-License-Identifier: BSD-2-Clause */
/* The searches for a probe's sites in one module, which must have an object. */
#ifndef PROBE_FIND_H
#define PROBE_FIND_H

#include "probe/candidates.h"
#include "probe/probe.h"

/* By symbols and by DWARF. Indirect functions are left unresolved. */
int find_functions(struct hits *hits, const struct probe *probe, struct module *module);

/* Takes a symbol whose name has matched, if it is code and has the version that is asked for. */
int find_definition(struct hits *hits, const struct probe *probe, struct module *module,
		    const struct symbol *symbol);

int find_plt_stubs(struct hits *hits, const struct probe *probe, struct module *module);
int find_usdt_notes(struct hits *hits, const struct probe *probe, struct module *module);

#endif
