/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The layout of a target that lists its files, which are not run. Every bias is 0, so their
 * addresses overlap, and only the program owns any: libraries can be found by name alone.
 */
#ifndef SPACE_LISTED_FILES_H
#define SPACE_LISTED_FILES_H

#include "space/layout.h"
#include "target/snapshot.h"

/* Adds a module for each of the snapshot's listed files to a layout that has none. */
int listed_files_add(const struct snapshot *snapshot, struct layout *layout);

#endif
