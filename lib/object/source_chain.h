/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Finds the source position of an address, and the chain of calls that were inlined there. The
 * first lookup in a compilation unit turns its DIEs and lines into sorted tables, which the object
 * keeps as a lazy part. Later lookups are three binary searches, under the lock of the object's
 * units.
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
