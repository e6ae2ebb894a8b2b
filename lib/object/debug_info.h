/* SPDX-License-Identifier: BSD-2-Clause */
/* An object's DWARF. It is a lazy part, so only those who ask about source pay for it. */
#ifndef OBJECT_DEBUG_INFO_H
#define OBJECT_DEBUG_INFO_H

#include "dwarf/units.h"
#include "object/object.h"

/* Gives -ENOENT, with no sentence, if the object has no DWARF that can be read. */
int object_units(struct object_file *object, const struct dwarf_finder *finder,
		 struct units **units);

#endif
