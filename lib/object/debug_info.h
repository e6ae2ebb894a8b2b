/* SPDX-License-Identifier: BSD-2-Clause */
/* An object's DWARF, as a lazy part: it is read only when source information is needed. */
#ifndef OBJECT_DEBUG_INFO_H
#define OBJECT_DEBUG_INFO_H

#include "dwarf/statements.h"
#include "object/object.h"

/* Returns -ENOENT, with no error message, if the object has no DWARF that can be read. */
int object_units(struct object_file *object, const struct dwarf_finder *finder,
		 struct units **units);

/* Whether dwz's common file has been found, and has been written to or touched since. */
bool object_common_file_has_changed(const struct object_file *object);

/* The same for any of its files: that one, its own, or its debug file. */
bool object_has_changed(const struct object_file *object);

/* statements_find() in the object's DWARF, if it has any. The filter runs under its lock. */
int object_statements(struct object_file *object, const struct dwarf_finder *finder,
		      struct statement_search *search);

#endif
