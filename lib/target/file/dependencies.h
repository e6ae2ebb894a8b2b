/* SPDX-License-Identifier: BSD-2-Clause */
/* A file and the libraries that it would load, in the order in which the loader would load them. */
#ifndef TARGET_FILE_DEPENDENCIES_H
#define TARGET_FILE_DEPENDENCIES_H

#include "space/layout.h"

/* Fills an empty layout. A library that is missing is listed as such, and is no failure. */
int dependencies_load(struct layout *layout, const char *path, const struct proc_options *options);

#endif
