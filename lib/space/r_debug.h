/* SPDX-License-Identifier: BSD-2-Clause */
/* Finding `struct r_debug`, through which the run-time loader shows debuggers its link map. */
#ifndef SPACE_R_DEBUG_H
#define SPACE_R_DEBUG_H

#include "space/layout.h"
#include "target/memory.h"

/*
 * Returns its address, or 0 if the loader has not published it yet. `started` is the file that the
 * kernel ran, which after `ld.so PROGRAM` is the loader. Either module may be NULL.
 */
uint64_t r_debug_find(const struct module *started, const struct module *loader,
		      const struct memory *memory);

/* The same for the modules of a layout, which may have been made before the loader ran. */
uint64_t r_debug_of_layout(const struct layout *layout, const struct memory *memory);

/* glibc has one in a program without a dynamic section too, where only its symbol leads to it. */
uint64_t r_debug_of_static_program(const struct layout *layout);

#endif
