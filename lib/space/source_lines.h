/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Source lines and functions of a module. Its DWARF may name further files (.dwo, or dwz's common
 * file), and this looks for them under the target's root, in the debug folders and by debuginfod.
 */
#ifndef SPACE_SOURCE_LINES_H
#define SPACE_SOURCE_LINES_H

#include "object/debug_info.h"
#include "object/source_functions.h"
#include "object/source_prototypes.h"
#include "space/space.h"

/* source_functions_each() for a module, which need not have an object. */
int space_source_functions(struct space *space, const struct module *module,
			   source_name_filter *wanted, source_function_visitor *visit, void *arg);

/* source_chain_at() for a module, which need not have an object. */
ssize_t space_source_chain(struct space *space, const struct module *module, uint64_t addr,
			   struct proc_source *chain, size_t max);

/* object_statements() for a module, which must have an object. */
int space_source_statements(struct space *space, const struct module *module,
			    struct statement_search *search);

/* These two are as in object/source_prototypes.h, for a module that has an object. */
int space_source_prototype(struct space *space, const struct module *module, uint64_t vaddr,
			   enum prototype_of of, struct prototype *prototype);
int space_source_declaration(struct space *space, const struct module *module, const char *name,
			     struct prototype *prototype);

#endif
