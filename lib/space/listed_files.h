/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The layout of a target that lists its files. Where they are not run, every bias is 0, so their
 * addresses overlap, and only the program owns any: libraries can be found by name alone. The
 * kernel's objects all have addresses.
 */
#ifndef SPACE_LISTED_FILES_H
#define SPACE_LISTED_FILES_H

#include "space/module_match.h"
#include "target/snapshot.h"

/* Adds a module for each listed file to a layout that has none. `known` holds the new ones too. */
int listed_files_add(const struct snapshot *snapshot, module_vector *known, struct layout *layout);

#endif
