/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Addresses to source positions. The first question about a unit turns its DIEs and its lines into
 * sorted tables, which the object keeps; later ones are three binary searches under a lock.
 */
#ifndef OBJECT_SOURCE_CHAIN_H
#define OBJECT_SOURCE_CHAIN_H

#include <libproc_ext.h>

#include "dwarf/dwarf_finder.h"
#include "object/object.h"

/* As proc_addr2source(). The strings last as long as the object. Fails only for a shortage. */
ssize_t source_chain_at(struct object_file *object, const struct dwarf_finder *finder,
			uint64_t vaddr, struct proc_source *chain, size_t max);

#endif
