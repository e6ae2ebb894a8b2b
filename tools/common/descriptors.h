/* SPDX-License-Identifier: BSD-2-Clause */
/* Handling of the descriptors that proctool inherits. Those that it opens are close-on-exec. */
#ifndef TOOLS_COMMON_DESCRIPTORS_H
#define TOOLS_COMMON_DESCRIPTORS_H

#include <sys/resource.h>

/*
 * Fills each of 0, 1 and 2 that is closed with a descriptor that can be neither read nor written.
 * Otherwise the next file to be opened would take its number, and get what is printed there.
 */
void descriptors_reserve_standard(void);

/*
 * Closes every inherited descriptor except standard error. Call it after starting a traced command:
 * while we hold a copy of one of its pipes, the other end never sees the command close it.
 */
void descriptors_close_inherited(void);

/* Each process that we watch takes some. Returns the old limit, which a command must keep. */
struct rlimit descriptors_raise_limit(void);

#endif
