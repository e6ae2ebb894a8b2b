/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Searches one module, which must have an object, and adds what matches a probe to the candidates.
 */
#ifndef PROBE_FIND_H
#define PROBE_FIND_H

#include "probe/candidates.h"
#include "probe/probe.h"

/* Searches the symbols and the DWARF. Indirect functions are left for ifunc_resolve(). */
int find_functions(struct candidates *candidates, const struct probe *probe, struct module *module);

/* Adds a symbol whose name has matched, if it is code and has the probe's version. */
int find_definition(struct candidates *candidates, const struct probe *probe, struct module *module,
		    const struct symbol *symbol);

int find_plt_stubs(struct candidates *candidates, const struct probe *probe, struct module *module);
int find_usdt_notes(struct candidates *candidates, const struct probe *probe,
		    struct module *module);

#endif
